"""Linear layers that take the quickest of torch's three ways to multiply on this CPU.

Which one that is differs by a factor of two between processors, so they race once in each process.
None keeps a copy of the weights, which leaves hooks, gradients and changed weights right.
"""

from collections.abc import Callable
from functools import cache, partial
from timeit import timeit

import torch
from torch import Tensor, nn

Route = Callable[[Tensor, Tensor], Tensor]
"""From inputs [rows, n] and a weight [m, n] to their product [rows, m]."""

# Decoding has few rows, and reading prompts many. Each has its own race.
_FEW_ROWS, _MANY_ROWS = 48, 256
_FEWEST_ROWS, _FEWEST_WEIGHTS = 4, 2**16
# Routes round differently, so a near tie must not flip the choice from one run to the next.
_CLEAR_WIN = 1.2


def weight_first(inputs: Tensor, weight: Tensor) -> Tensor:
    """BLAS repacks its right-hand matrix on every call, so the smaller one goes there."""
    return torch.mm(weight, inputs.T).T.contiguous()


def one_dnn(inputs: Tensor, weight: Tensor) -> Tensor:
    """oneDNN uses the widest instructions of any processor, where MKL does so only on Intel's."""
    return nn.functional.linear(inputs.contiguous().to_mkldnn(), weight).to_dense()


@cache
@torch.no_grad()
def quickest_route(rows: int) -> Route:
    """The route for about so many rows. Another must clearly beat torch's default."""
    routes: list[Route] = [nn.functional.linear, weight_first]
    routes += [one_dnn] if torch.backends.mkldnn.is_available() else []
    inputs, weight = torch.ones(rows, 576), torch.ones(1536, 576)
    rounds = [[timeit(partial(r, inputs, weight), number=1) for r in routes] for _ in range(7)]
    seconds = torch.tensor(rounds).amin(0)
    seconds[0] /= _CLEAR_WIN
    return routes[int(seconds.argmin())]


def project(inputs: Tensor, weight: Tensor) -> Tensor:
    """``inputs @ weight.T``."""
    rows = inputs.shape[:-1].numel()
    is_small = rows < _FEWEST_ROWS or weight.numel() < _FEWEST_WEIGHTS
    if is_small or not inputs.is_cpu or inputs.dtype != torch.float32:
        return nn.functional.linear(inputs, weight)
    route = quickest_route(_FEW_ROWS if rows < _MANY_ROWS * 0.75 else _MANY_ROWS)
    return route(inputs.reshape(rows, -1), weight).view(*inputs.shape[:-1], -1)


class QuickLinear(nn.Linear):
    """``nn.Linear``, through :func:`project`."""

    def forward(self, input: Tensor) -> Tensor:
        output = project(input, self.weight)
        return output if self.bias is None else output + self.bias


def speed_up(network: nn.Module) -> None:
    """Switch every plain linear layer of ``network`` over, in place."""
    for module in network.modules():
        if type(module) is nn.Linear:
            module.__class__ = QuickLinear
