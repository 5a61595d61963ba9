"""``python -m nblib`` is the ``nblib`` command."""

from nblib.cli import main

main()
