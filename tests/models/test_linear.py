import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from nblib.models import linear

ROUTES = [linear.weight_first] + [linear.one_dnn] * torch.backends.mkldnn.is_available()


@pytest.fixture(params=ROUTES, ids=lambda route: route.__name__)
def layer(request, monkeypatch):
    """A layer large enough to be sped up, and held to one route."""
    monkeypatch.setattr(linear, "quickest_route", lambda rows: request.param)
    torch.manual_seed(0)
    layer = torch.nn.Linear(256, 320)
    linear.speed_up(layer)
    return layer


def plain(layer, inputs):
    return torch.nn.functional.linear(inputs, layer.weight, layer.bias)


def test_every_route_gives_the_plain_values_and_gradients(layer):
    inputs = torch.randn(7, 2, 256).transpose(0, 1).requires_grad_()
    wanted, weights = torch.randn(2, 7, 320), [inputs, layer.weight, layer.bias]
    ours, theirs = layer(inputs), plain(layer, inputs)
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(
        torch.autograd.grad(ours, weights, wanted), torch.autograd.grad(theirs, weights, wanted)
    )


def test_every_route_sees_a_weight_changed_behind_torchs_back(layer):
    inputs = torch.randn(8, 256)
    before = layer(inputs)
    layer.weight.data[3] = 0
    assert not torch.equal(layer(inputs), before)
    torch.testing.assert_close(layer(inputs), plain(layer, inputs))


def test_every_route_gives_an_output_that_a_hook_may_change_in_place(layer):
    layer.register_forward_hook(lambda _, __, output: output.mul_(0))
    inputs = torch.randn(1, 8, 256, requires_grad=True)
    layer(inputs).sum().backward()
    assert not inputs.grad.any()


@given(st.lists(st.integers(0, 20), max_size=3))
def test_the_chosen_route_takes_any_shape(shape):
    torch.manual_seed(0)
    inputs, weight = torch.randn(*shape, 256), torch.randn(256, 256) / 16
    torch.testing.assert_close(linear.project(inputs, weight), inputs @ weight.T)
