"""Exercises on switching neurons off: by a hook, by a soft gate, and in the weights."""

from functools import partial
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor

from nblib.exercises.answers import as_tensor, made_up
from nblib.exercises.exercise import Case, Exercise, Function
from nblib.models import sites


def _activations(batch: int = 1) -> Tensor:
    return made_up(batch, 3, 4, seed=6)


def _zeroed(tensor: Tensor, *place: Any) -> Tensor:
    tensor[place] = 0
    return tensor


def _one_neuron() -> list[Case]:
    return [
        Case("one prompt of three tokens", activations=_activations(), hook=None, neuron=1),
        Case("a batch of two prompts", activations=_activations(2), hook=None, neuron=3),
    ]


def _as_hook(function: Function, activations: Tensor, hook: None, neuron: int) -> Tensor:
    """As TransformerLens calls it, once `partial` has chosen the neuron."""
    return function(activations, hook=hook, neuron=neuron)


_ALL = slice(None)
_A_POSITION = "you zero a position, with all its neurons. Neurons are the last axis."

ABLATE = Exercise(
    "ablate",
    _one_neuron,
    lambda a, hook, neuron: _zeroed(a, ..., neuron),
    as_tensor,
    {
        _A_POSITION: lambda a, hook, neuron: _zeroed(a, _ALL, neuron),
        "you zero the neuron at the last position only. Do it at all of them.": (
            lambda a, hook, neuron: _zeroed(a, _ALL, -1, neuron)
        ),
        "only the first prompt of the batch is changed.": (
            lambda a, hook, neuron: _zeroed(a, 0, _ALL, neuron)
        ),
        "nothing changes. If you work on a copy, return that copy.": lambda a, hook, neuron: a,
    },
    _as_hook,
    in_place=True,
)

ABLATE_LAST = Exercise(
    "ablate_last",
    _one_neuron,
    lambda a, hook, neuron: _zeroed(a, _ALL, -1, neuron),
    as_tensor,
    {
        "you zero the neuron at every position. That changes what attention reads from the earlier "
        "tokens too, which Equation 5 says nothing about.": ABLATE.right,
        "you zero the whole MLP at the last position, and not one neuron of it.": (
            lambda a, hook, neuron: _zeroed(a, _ALL, -1)
        ),
        "only the first prompt of the batch is changed.": (
            lambda a, hook, neuron: _zeroed(a, 0, -1, neuron)
        ),
    },
    _as_hook,
    in_place=True,
)

Layers = dict[int, list[int]]


def _zero(neurons: list[int], activations: Tensor, hook: Any, at: Any = _ALL) -> Tensor:
    return _zeroed(activations, _ALL, at, neurons)


def _hooks(layers: Layers, site: Function = sites.neurons, at: Any = _ALL) -> list[Any]:
    return [(site(layer), partial(_zero, neurons, at=at)) for layer, neurons in layers.items()]


def _what_is_zeroed(function: Function, layers: Layers) -> dict[str, str]:
    """Run the hooks as TransformerLens would. A layer may have one hook or several."""
    original = _activations(2)
    seen: dict[str, Tensor] = {}
    for name, hook in function(layers):
        activations = seen.get(name, original.clone())
        result = hook(activations, hook=SimpleNamespace(name=name))
        seen[name] = activations if result is None else result

    def change(activations: Tensor) -> str:
        off = (activations == 0).flatten(0, 1).all(0)
        if torch.equal(activations, original * ~off):
            return f"neurons {off.nonzero().flatten().tolist()} are zero everywhere"
        return "some other change than whole neurons set to zero"

    return {name: change(activations) for name, activations in seen.items()}


EDIT_HOOKS = Exercise(
    "edit_hooks",
    lambda: [
        Case("an edit of one layer", by_layer={5: [0, 2]}),
        Case("an edit of three layers", by_layer={0: [1], 7: [0, 1], 11: [2]}),
    ],
    _hooks,
    lambda hooks: [(name, hook) for name, hook in hooks],
    {
        "every hook zeroes the last layer's neurons. A function made in a loop looks its "
        "variables up when it is called, and by then the loop is over. Bind `neurons` now, with "
        "`partial` or a default argument.": (
            lambda layers: _hooks(dict.fromkeys(layers, [*layers.values()][-1]))
        ),
        "`hook_mlp_out` comes after the neurons have been summed, so its last axis is the width of "
        "the stream. The activations are at `mlp.hook_post`.": (
            partial(_hooks, site="blocks.{}.hook_mlp_out".format)
        ),
        "your hooks change some positions and not others. An edit zeroes its neurons, which are "
        "the last axis, at every position.": partial(_hooks, at=-1),
    },
    _what_is_zeroed,
)


def _with_slopes(function: Function, activations: Tensor, hook: None, closure: Tensor) -> Any:
    closure = closure.clone().requires_grad_()
    gated = function(activations, hook=hook, closure=closure * 1)
    slopes = torch.autograd.grad(gated.sum(), closure)[0] if gated.requires_grad else "none"
    return {"result": gated, "gradient of its sum for the closures": slopes}


def _gates(about: str, *closure: float) -> Case:
    return Case(about, activations=_activations(), hook=None, closure=torch.tensor(closure))


GATE = Exercise(
    "gate",
    lambda: [
        _gates("gates that are all open", 0.0, 0, 0, 0),
        _gates("mixed gates", 1, 0.25, 0, 0.6),
    ],
    lambda a, hook, closure: a - closure * a,
    as_tensor,
    {
        "your gate is open at 1. A closure of 0 must leave the neuron as it was.": (
            lambda a, hook, closure: a * closure
        ),
        "your gate is either open or shut, so it has no slope to descend. Scale the activation "
        "instead.": lambda a, hook, closure: a * (closure < 0.5),
        "the values are right, but no gradient reaches `closure`. Stay in torch, with no `detach`, "
        "`item` or NumPy.": lambda a, hook, closure: a * (1 - closure.detach()),
    },
    _with_slopes,
    in_place=True,
)

BAKE = Exercise(
    "bake",
    lambda: [
        Case("one neuron of five", down=made_up(3, 5, seed=7), neurons=[1]),
        Case("two neurons of five", down=made_up(3, 5, seed=7), neurons=[4, 0]),
    ],
    lambda down, neurons: _zeroed(down, _ALL, neurons),
    as_tensor,
    {
        "you zero rows. A row is one direction of the stream, to which every neuron writes. A "
        "neuron is a column.": lambda down, neurons: _zeroed(down, neurons),
        "you remove the columns. The matrix must keep its shape, or the checkpoint would not "
        "load.": lambda down, neurons: down[:, [k for k in range(5) if k not in neurons]],
    },
    in_place=True,
)

EXERCISES = (ABLATE, ABLATE_LAST, EDIT_HOOKS, GATE, BAKE)
