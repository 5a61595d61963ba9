"""Single tokens as escaped HTML: in a row, in the lens's grid, and tinted by a score.

Each token is isolated, so that a right-to-left one cannot reorder its neighbours. Tints are
translucent and never the only sign, so the views read on a dark page and without colour.
"""

from collections.abc import Iterable

import pandas as pd

from nblib.show.style import BLUE, COLOURS, VERMILION
from nblib.show.tables import number
from nblib.show.text import Html, captioned, escaped

_VISIBLE = str.maketrans({" ": "·", "\n": "↵", "\t": "⇥", "\r": "↵"})
_KINDS = {
    "target": ("target language", COLOURS["target"], "font-weight:bold"),
    "english": ("English", COLOURS["english"], "font-style:italic"),
    "neither": ("neither", COLOURS["other"], ""),
}
_CHIP = "display:inline-block;padding:0 0.3em;margin:1px;border-radius:3px;white-space:pre"
_CELL = "padding:0.1em 0.4em;white-space:pre;text-align:center"
_MARKED = "border-left:2px solid;border-right:2px solid"


def token_chips(tokens: Iterable[str], kinds: Iterable[str]) -> Html:
    """Tokens side by side, each in the style of its kind: `target`, `english` or `neither`."""
    chips = (
        f'<span style="{_CHIP};{_kind_style(kind, 0.3)}">{_token(token)}</span>'
        for token, kind in zip(tokens, kinds, strict=True)
    )
    return Html("".join(chips), "Tokens")


def token_grid(grid: pd.DataFrame, caption: str, marked: int | None = None) -> Html:
    """What each layer predicts at each position, with the last layer on top.

    Args:
        grid: A row for each `layer` and `position`, with the `input` token that is read there, and
            the predicted `token` with its `kind` and `probability`.
        caption: Plain text under the grid.
        marked: A position to frame, such as the one that predicts the confusion point.
    """

    def cell(content: str, style: str = "", position: int = -1, title: str = "") -> str:
        frame = _MARKED if position == marked else ""
        return f'<div title="{title}" style="{_CELL};{style};{frame}">{content}</div>'

    inputs = grid.drop_duplicates("position").sort_values("position")
    cells = [cell("Layer", "font-weight:bold"), *(cell("") for _ in range(len(inputs)))]
    for layer, row in reversed(list(grid.sort_values("position").groupby("layer"))):
        cells.append(cell(escaped(str(layer))))
        cells += [
            cell(
                _token(entry.token),
                _kind_style(entry.kind, 0.12 + 0.55 * entry.probability),
                entry.position,
                f"{_KINDS[entry.kind][0]}, probability {entry.probability:.2f}",
            )
            for entry in row.itertuples()
        ]
    cells.append(cell("Input", "font-weight:bold"))
    cells += [cell(_token(entry.input), "", entry.position) for entry in inputs.itertuples()]
    layout = f"display:grid;gap:1px;grid-template-columns:repeat({len(inputs) + 1},auto)"
    key = "".join(
        f'<span style="{_CHIP};{_kind_style(kind, 0.3)}">{name}</span>'
        for kind, (name, _, _) in _KINDS.items()
    )
    return captioned(
        f'<div style="overflow-x:auto;font-size:0.8em" tabindex="0"><div style="{layout}">'
        f'{"".join(cells)}</div></div><div style="font-size:0.8em;margin-top:0.4em">{key} '
        "A deeper tint is a higher probability. · is a space, and ↵ a new line.</div>",
        caption,
    )


def token_scores(tokens: pd.DataFrame, values: dict[str, str], caption: str) -> Html:
    """A text's tokens with their scores under them: warm above zero and cool below.

    Args:
        tokens: A row for each `token`, in order.
        values: For each column of scores, its heading. All share one scale of tints.
        caption: Plain text under the view.
    """
    largest = tokens[list(values)].abs().max().max() or 1.0
    blocks = []
    for column, heading in values.items():
        chips = "".join(
            f'<span style="{_CHIP};text-align:center;'
            f'{_tint(VERMILION if score > 0 else BLUE, 0.06 + 0.5 * abs(score) / largest)}">'
            f"{_token(token)}<br><small>{number(score, 2)}</small></span>"
            for token, score in zip(tokens["token"], tokens[column], strict=True)
        )
        title = f'<div style="font-size:0.8em;font-weight:bold">{escaped(heading)}</div>'
        blocks.append(f'<div style="margin-bottom:0.5em">{title}{chips}</div>')
    return captioned("".join(blocks), caption)


def _token(text: str) -> str:
    return f"<bdi>{escaped(text.translate(_VISIBLE))}</bdi>"


def _kind_style(kind: str, strength: float) -> str:
    _, colour, font = _KINDS[kind]
    return f"{_tint(colour, strength)};{font}"


def _tint(colour: str, strength: float) -> str:
    return f"background-color:{colour}{round(255 * strength):02x}"
