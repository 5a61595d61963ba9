import shutil

import pytest

from nblib.resources import resource

CONTENTS = """\
format: jb-book
root: book/index
parts:
  - caption: Chapters
    numbered: 1
    chapters: [file: book/01_first, file: book/02_second, file: book/bibliography]
  - caption: Manual
    chapters: [glob: docs/*]
"""

FIRST = """
# %%
import sys

import matplotlib.pyplot as plt
import pandas as pd

from nblib.show.page import figure, keep, say
from nblib.show.tables import table
from nblib.show.text import Reply, exchange

counts = pd.DataFrame({f"column_{i}": [params.n_neurons * 2] for i in range(20)})
keep("counts", counts)
keep("kernel", pd.DataFrame({"python": [sys.executable]}))
say(doubled=counts.iloc[0, 0], half=counts.iloc[0].mean() / 4, tag="<b>x</b>")
table(counts, "A wide table.")

# %% [markdown]
# Twice is {eval}`say.doubled`, half is {eval}`say.half`, and a tag is {eval}`say.tag`
# {cite:p}`nie2025mechanistic`.
#
# $$ a^2 + b^2 = c^2 + d^2 + e^2 + f^2 + g^2 + h^2 + i^2 + j^2 + k^2 + l^2 $$ (sum)

# %% tags=["hide-input"]
fig, ax = plt.subplots()
ax.plot([1, 2])
figure(fig, "A line.", "A rising line.")
exchange("ما هو؟", Reply("$5 or $6 " + "long" * 60), language="ar")
"""


def write_chapter(root, name, body):
    (root / "book" / f"{name}.py").write_text(
        f"# %% [markdown]\n# (ch-{name})=\n# # Title of {name}\n\n"
        '# %% tags=["parameters"]\n# Parameters\nn_neurons = 100  # how many\n\n'
        '# %% tags=["hide-cell"]\nfrom nblib.params import Params\n\n'
        f"params = Params.from_notebook(globals())\n{body}",
        encoding="utf-8",
    )


@pytest.fixture(scope="session")
def chapter_writer():
    return write_chapter


@pytest.fixture(scope="session")
def make_root(tmp_path_factory):
    """Makes the sources of a book with three small chapters, and the real book's settings."""

    def make():
        root = tmp_path_factory.mktemp("root")
        for name in ("book/_static", "params"):
            shutil.copytree(resource(name), root / name)
        for name in ("_config.yml", "book/references.bib", "book/bibliography.md"):
            shutil.copy(resource(name), root / name)
        (root / "_toc.yml").write_text(CONTENTS)
        (root / "docs").mkdir()
        (root / "docs" / "one.md").write_text("# One\n\nSee [two](two.md#a-part).\n")
        (root / "docs" / "two.md").write_text("# Two\n\n## A part\n\nText.\n")
        write_chapter(root, "01_first", FIRST)
        write_chapter(root, "02_second", "\n# %%\nprint('seed is', params.seed)\n")
        links = "{ref}`ch-01_first`, {eq}`sum` and [the manual](../docs/one.md)"
        write_chapter(root, "index", f"\n# %% [markdown]\n# See {links}.\n")
        return root

    return make
