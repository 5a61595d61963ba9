"""What the first cell of a workshop's notebook does, and where that folder keeps things."""

import os
from pathlib import Path

from nblib.errors import NblibError

RECORD = "offline/workshop.json"
CACHE, HUB, DATA, FILES = (f"offline/{part}" for part in ("cache", "hub", "data", "files"))


def use_workshop_folder() -> None:
    """Take models, data and results from the workshop that this notebook is in, and go offline."""
    here = Path.cwd()
    folder = next((path for path in (here, *here.parents) if (path / RECORD).is_file()), None)
    if folder is None:
        raise NblibError(
            f"There is no {RECORD} beside this notebook. Copy the workshop's whole folder, unpack "
            "it if it is a zip file, and open the notebook there."
        )
    if not os.access((folder / RECORD).parent, os.W_OK):
        raise NblibError("The workshop's folder is read-only. Copy it to your own disk first.")
    os.chdir(folder)  # the parameters name a teacher's own files from here
    os.environ.update(
        NBLIB_CACHE=str(folder / CACHE),
        NBLIB_DATA=str(folder / DATA),
        HF_HUB_CACHE=str(folder / HUB),
        HF_HUB_OFFLINE="1",
        # A student has no use for these libraries' bars and advice.
        HF_HUB_DISABLE_PROGRESS_BARS="1",
        TRANSFORMERS_VERBOSITY="error",
        TOKENIZERS_PARALLELISM="false",
    )
    # It reads the environment once, and a student may have run a later cell first.
    from huggingface_hub import constants

    constants.HF_HUB_CACHE, constants.HF_HUB_OFFLINE = str(folder / HUB), True
