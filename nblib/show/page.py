"""What a chapter calls to put a result into its prose, on its page, or into the build's results."""

import base64
import io
import os
import re
from numbers import Integral, Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from IPython.display import display

from nblib.errors import NblibError
from nblib.show import GLUE_PREFIX, GLUE_TEXT, RESULTS_VARIABLE
from nblib.show.plain import inert
from nblib.show.tables import number
from nblib.show.text import captioned, escaped

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Sharp on a dense screen at the width shown, which is 100 pixels an inch.
_DPI = 170


class _Words(str):
    """Text that displays without quotes."""

    def __repr__(self) -> str:
        return str(self)


class _Prose:
    """The values that a chapter's sentences quote. See ``say``."""

    def __call__(self, /, **values: Any) -> None:
        for name, value in values.items():
            text = phrase(value)
            setattr(self, name, _Words(text))
            # MyST-NB reads the text as a Python literal, which would make "1,200" a tuple.
            display(
                {GLUE_TEXT: repr(text)},
                metadata={"scrapbook": {"name": name, "mime_prefix": GLUE_PREFIX}},
                raw=True,
            )


say = _Prose()
"""``say(rate=54.17)`` makes ``{eval}`say.rate``` read "54.2" in this chapter's prose.

Values are text, numbers or lists of them, worded by ``phrase``. Names belong to their page, and
each is said once. JupyterLab evaluates the role with jupyterlab-myst; a build turns it into glue.
"""


def phrase(value: Any) -> str:
    """A value as it should read in a sentence.

    Integers are exact. Other numbers get one decimal place, or two significant figures if they are
    below 1. A list reads "a, b and c", and a missing value "n/a". For any other form, pass text.
    """
    if hasattr(value, "tolist"):  # NumPy, pandas and torch values
        value = value.tolist()
    if isinstance(value, str):
        return value
    if isinstance(value, list | tuple):
        *others, last = [phrase(item) for item in value] or ["none"]
        return f"{', '.join(others)} and {last}" if others else last
    if pd.isna(value) is True:
        return "n/a"
    if isinstance(value, bool) or not isinstance(value, Real):
        raise NblibError(f"Cannot put a {type(value).__name__} in a sentence. Word it as text.")
    if isinstance(value, Integral):
        return number(float(value), 0)
    real = float(value)
    return f"{real:#.2g}".replace("-", "−") if 0 < abs(real) < 1 else number(real)


def figure(fig: "Figure", caption: str, alt: str) -> None:
    """Show a plot with its caption, and close it.

    Args:
        fig: The plot. It is drawn on white, so it is legible on a dark page too.
        caption: Plain text under the plot: what is drawn, from which model and prompts.
        alt: What a reader who cannot see the plot should know of it.
    """
    from matplotlib import pyplot
    from PIL import Image

    if not caption.strip() or not alt.strip():
        raise NblibError("A figure needs both a caption and alt text.")
    drawn, compact = io.BytesIO(), io.BytesIO()
    fig.savefig(drawn, format="png", dpi=_DPI, facecolor="white", bbox_inches="tight")
    pyplot.close(fig)
    # A palette takes a third of the space, and the notebooks are committed.
    image = Image.open(drawn).convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE)
    image.save(compact, format="png", optimize=True)
    source = f"data:image/png;base64,{base64.b64encode(compact.getvalue()).decode()}"
    display(
        captioned(
            f'<img src="{source}" alt="{escaped(alt)}" width="{image.width * 100 // _DPI}" '
            'style="max-width:100%;height:auto;border-radius:4px">',
            caption,
        )
    )


def keep(name: str, table: pd.DataFrame) -> None:
    """During a build, save a table as ``results/<name>.csv``. Elsewhere, do nothing.

    Args:
        name: Letters, digits, hyphens and underscores, unique in the whole book.
        table: The rows. An index is saved if it has a name.
    """
    if not re.fullmatch(r"[A-Za-z0-9][\w-]*", name, re.ASCII):
        raise NblibError(f"Name the result {name!r} with letters, digits, - and _ only.")
    if folder := os.environ.get(RESULTS_VARIABLE):
        if any(level is not None for level in table.index.names):
            table = table.reset_index()
        safe = table.astype(object).map(inert).rename(columns=inert)
        # Excel needs the byte-order mark to read UTF-8. This line end gets a cell's "\r" quoted.
        safe.to_csv(
            Path(folder) / f"{name}.csv", index=False, encoding="utf-8-sig", lineterminator="\r\n"
        )
