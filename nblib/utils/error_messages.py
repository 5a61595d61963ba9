"""Describe any exception in a message for the user."""

import errno
import os
import traceback
from pathlib import Path

from nblib.cache import cache_root
from nblib.errors import NblibError
from nblib.utils.redaction import redact_error

TRACEBACK_VARIABLE = "NBLIB_TRACEBACK"
_KEY_VARIABLE_PREFIXES = ("OPENAI_API_KEY", "NBLIB_KEY_", "HF_TOKEN")
_DISK_FULL_CODES = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
STORAGE_ERROR_CODES = (*_DISK_FULL_CODES, errno.EROFS, errno.EACCES, errno.EPERM, errno.ENOTDIR)


def describe_error(error: BaseException) -> str:
    """The cause of ``error`` and what to do about it, with the environment's API keys redacted."""
    if isinstance(error, NblibError):
        return str(error)
    if os.environ.get(TRACEBACK_VARIABLE):
        message = "".join(traceback.format_exception(error)).rstrip()
    elif isinstance(error, OSError) and error.strerror:
        message = _describe_os_error(error)
    elif isinstance(error, MemoryError):
        message = "Out of memory. Use a smaller model or input, or close other programs."
    else:
        cause = f"{type(error).__name__}: {error}".rstrip(": .")
        message = f"{cause}. Set {TRACEBACK_VARIABLE}=1 to see the traceback."
    for name, value in os.environ.items():
        if name.startswith(_KEY_VARIABLE_PREFIXES):
            message = redact_error(message, value.strip())
    return message


def _describe_os_error(error: OSError) -> str:
    path = Path(error.filename) if isinstance(error.filename, str | Path) else None
    cause = f"{error.strerror}: {path}." if path else f"{error.strerror}."
    if path and path.absolute().is_relative_to(cache_root().absolute()):
        return f"{cause} Set NBLIB_CACHE to a writable directory with free space."
    if error.errno in _DISK_FULL_CODES:
        return f"{cause} Free some disk space, and run the command again."
    if error.errno in STORAGE_ERROR_CODES:
        return f"{cause} Check the path and its permissions."
    return cause
