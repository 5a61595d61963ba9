"""Controls above a view: widgets in a live notebook, and a still of the first view on a page."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import ipywidgets as widgets

from nblib.errors import NblibError
from nblib.show import RESULTS_VARIABLE
from nblib.show.text import NO_MATHS, Html, captioned, escaped

# The delay keeps a quick answer from flickering.
_STYLE = """<style>
.nblib-panel .widget-html-content { line-height: 1.45; min-width: 0; }
.nblib-panel .widget-textarea textarea { unicode-bidi: plaintext; resize: vertical; }
.nblib-view figure { text-align: start; }
.nblib-busy .nblib-view { opacity: 0.35; transition: opacity 0s 0.15s; }
</style>"""
_ROW = {"flex_flow": "row wrap", "align_items": "center"}
_BOX = "border-left:3px solid {colour};padding:0.3em 0.8em;margin:0 0 0.6em"


@dataclass(frozen=True)
class Choice:
    """A menu. ``options`` maps what the view receives to what the reader sees."""

    label: str
    options: Mapping[str, str]
    value: str


@dataclass(frozen=True)
class Slider:
    """A whole number from zero to ``most``."""

    label: str
    most: int
    value: int


@dataclass(frozen=True)
class Explorer:
    """A prompt, its language and further settings, and what to show for them.

    Attributes:
        views: Takes `prompt`, `language` and each of ``settings`` by name. It returns one view, or
            one for each position of ``flip``.
        prompt: The first prompt.
        language: The menu of languages.
        examples: Each language's ready-made prompts.
        invitation: What a reader could do in the live notebook, as the end of a sentence.
        settings: Further controls. A change calls ``views`` again.
        flip: A slider that turns through the views without computing anything.
    """

    views: Callable[..., Sequence[Html]]
    prompt: str
    language: Choice
    examples: Mapping[str, Sequence[str]]
    invitation: str
    settings: Mapping[str, Choice | Slider] = field(default_factory=dict)
    flip: Slider | None = None

    def shown(self) -> "Html | Panel":
        """A still during a build, since a page has no kernel. Anywhere else, the widgets."""
        values = {name: control.value for name, control in self.settings.items()}
        views = self.views(prompt=self.prompt, language=self.language.value, **values)
        first = views[self.flip.value if self.flip else 0]
        note = (
            f'<div style="{_BOX.format(colour="#0072b2")};font-size:0.9em">This is a still. In the '
            f"live notebook it is interactive: {escaped(self.invitation)}</div>"
        )
        still = Html(captioned(note + first.markup, "").markup, first.summary)
        return still if os.environ.get(RESULTS_VARIABLE) else Panel(self, views, still)


class Panel(widgets.VBox):
    """An explorer's widgets.

    Attributes:
        inputs: The controls whose values go to the explorer's ``views``, by name.
        flip: The slider through the views.
        view: The view on show, or the reason why there is none.
        status: Says when the kernel is at work.
    """

    def __init__(self, explorer: Explorer, views: Sequence[Html], still: Html) -> None:
        self._explorer, self._views, self._still = explorer, views, still
        self._example = explorer.prompt
        prompt = widgets.Textarea(
            explorer.prompt, description="Prompt", rows=2, continuous_update=False
        )
        prompt.layout.width = "auto"
        language = _widget(explorer.language)
        settings = {name: _widget(control) for name, control in explorer.settings.items()}
        self.inputs = {"prompt": prompt, "language": language, **settings}
        self.flip = _widget(explorer.flip or Slider("", 0, 0))
        self.flip.continuous_update = True
        self.view, self.status = widgets.HTML().add_class("nblib-view"), widgets.HTML()
        self.ask = widgets.Button(description="Ask", button_style="primary")
        self.another = widgets.Button(description="Another example")
        further = [*settings.values(), *([self.flip] if explorer.flip else [])]
        super().__init__(
            [
                widgets.HTML(_STYLE, layout={"display": "none"}),
                prompt,
                widgets.Box([language, self.ask, self.another, self.status], layout=_ROW),
                widgets.Box(further, layout=_ROW),
                self.view,
            ],
            layout={"max_width": "60em"},
        )
        self.add_class("nblib-panel")
        for control in (prompt, *settings.values()):
            control.observe(self._compute, "value")
        language.observe(self._follow_language, "value")
        self.flip.observe(self._draw, "value")
        self.ask.on_click(self._compute)
        self.another.on_click(self._next_example)
        self._draw()

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        """The still goes along, for whatever shows a saved notebook without its widgets."""
        still = {"text/plain": self._still.summary, "text/html": self._still.markup}
        return super()._repr_mimebundle_(**options) | still

    def _follow_language(self, _: object) -> None:
        """An example gives way to one in the new language. What the reader typed stays."""
        if self.inputs["prompt"].value == self._example:
            self._next_example()
        else:
            self._compute()

    def _next_example(self, _: object = None) -> None:
        prompt = self.inputs["prompt"]
        examples = list(dict.fromkeys(self._explorer.examples[self.inputs["language"].value]))
        following = examples.index(self._example) + 1 if self._example in examples else 0
        self._example = examples[following % len(examples)] if examples else prompt.value
        if prompt.value == self._example:
            self._compute()
        prompt.value = self._example

    def _compute(self, _: object = None) -> None:
        self.add_class("nblib-busy")
        self.status.value = '<i role="status">Working…</i>'
        try:
            values = {name: control.value for name, control in self.inputs.items()}
            self._views = self._explorer.views(**values)
        except NblibError as error:
            self._fail(str(error))
        except BaseException as error:  # an interrupt too: the old view would pass for the new one
            self._fail(f"Stopped by {error!r}. JupyterLab's log console has the traceback.")
            raise
        finally:
            self._draw()
            self.status.value = ""
            self.remove_class("nblib-busy")

    def _fail(self, message: str) -> None:
        style = f"{_BOX.format(colour='#d55e00')};margin-top:0.6em;overflow-wrap:anywhere"
        alert = f'<div role="alert" class="{NO_MATHS}" style="{style}">{escaped(message)}</div>'
        self._views = [Html(alert)] * (self.flip.max + 1)

    def _draw(self, _: object = None) -> None:
        self.view.value = self._views[self.flip.value].markup


def _widget(control: Choice | Slider) -> Any:
    if isinstance(control, Choice):
        options = [(name, value) for value, name in control.options.items()]
        return widgets.Dropdown(options=options, value=control.value, description=control.label)
    return widgets.IntSlider(
        control.value,
        max=control.most,
        description=control.label,
        continuous_update=False,
        layout={"flex": "1 1 18em"},
    )
