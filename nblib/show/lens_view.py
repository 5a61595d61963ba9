"""One layer through a lens: its likeliest tokens, under an outline of all the layers."""

import pandas as pd

from nblib.show.style import COLOURS
from nblib.show.text import Html, captioned, escaped
from nblib.show.tokens import token_chips

_COLOURS = {"target": COLOURS["target"], "english": COLOURS["english"], "neither": COLOURS["other"]}
_HEADING = "font-size:0.8em;font-weight:bold;margin:0.6em 0 0.2em"


def layer_views(top: pd.DataFrame, target: str, caption: str) -> list[Html]:
    """A view of each layer, from the first to the last.

    Args:
        top: A row for each `layer` and `token`, likeliest first, with `kind` and `probability`.
        target: The name of the target language.
        caption: Plain text under each view.
    """
    names = {"target": target, "english": "English", "neither": "neither"}
    layers = {layer: list(rows.itertuples()) for layer, rows in top.groupby("layer")}
    stacks = {layer: _stack(tokens) for layer, tokens in layers.items()}
    key = token_chips(names.values(), names).markup
    return [
        captioned(
            f'<div style="{_HEADING}">The probability in each layer\'s top tokens: {key}</div>'
            f"{_outline(stacks, layer)}"
            f'<div style="{_HEADING}">The top tokens of layer {layer}</div>{_bars(tokens, names)}',
            caption,
        )
        for layer, tokens in layers.items()
    ]


def _stack(tokens: list) -> str:
    """A layer's tokens piled up by kind, each as tall as it is likely."""
    return "".join(
        f'<div style="height:{sum(t.probability for t in tokens if t.kind == kind):.1%};'
        f'background:{colour}"></div>'
        for kind, colour in _COLOURS.items()
    )


def _outline(stacks: dict[int, str], current: int) -> str:
    columns = "".join(
        '<div style="flex:1;display:flex;flex-direction:column-reverse;background:#8882'
        f'{";outline:2px solid;z-index:1" if layer == current else ""}">{stack}</div>'
        for layer, stack in stacks.items()
    )
    return (
        '<div role="img" aria-label="Stacked bars of probability by language, one for each layer" '
        f'style="display:flex;gap:2px;height:4.5em;margin:2px">{columns}</div>'
        '<div style="display:flex;justify-content:space-between;font-size:0.8em">'
        f"<span>Layer {min(stacks)}</span><span>Layer {max(stacks)}, the output</span></div>"
    )


def _bars(tokens: list, names: dict[str, str]) -> str:
    rows = "".join(
        f'<div style="overflow-x:auto">{token_chips([t.token], [t.kind]).markup}</div>'
        f"<div>{escaped(names[t.kind])}</div><div>{t.probability:.3f}</div>"
        f'<div style="background:#8882"><div style="height:0.8em;width:{t.probability:.1%};'
        f'background:{_COLOURS[t.kind]}"></div></div>'
        for t in tokens
    )
    # Fixed columns, so that nothing jumps while a slider turns through the layers.
    columns = "min(9em,30%) 5.5em 2.8em 1fr"
    return (
        f'<div dir="ltr" style="display:grid;grid-template-columns:{columns};gap:0 0.6em;'
        f'align-items:center;font-size:0.9em">{rows}</div>'
    )
