"""The one error type that means "the user can fix this"."""


class NblibError(ValueError):
    """Bad input or set-up. The message says what to do; commands print it without a traceback."""
