"""Find the files that ship with the package: the chapters, the profiles and the manual."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
_BUNDLE = _PACKAGE / "_bundle"


def is_checkout() -> bool:
    """Whether the package runs from its repository, as in an editable install."""
    return not _BUNDLE.is_dir()


def resource(relative: str = "") -> Path:
    """The path of a shipped file or folder, named as in the repository (``params/laptop.yaml``).

    A wheel carries these files inside the package. In a checkout they lie beside it.
    """
    return (_PACKAGE.parent if is_checkout() else _BUNDLE) / relative
