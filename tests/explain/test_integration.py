import pytest
import torch

from nblib.explain.integration import TOLERANCE, integrate

ONES = torch.ones(1, 2)


def test_a_product_is_shared_equally_in_the_fewest_steps():
    scores, checks = integrate(lambda x, _: x.prod(-1), 3 * ONES, 0 * ONES, 16, 0)
    assert scores[0].tolist() == pytest.approx([4.5, 4.5])
    assert checks.loc[0, ["change", "steps", "converged"]].tolist() == [9, 4, True]


@pytest.mark.parametrize("at_once", [1, 5, 64])
def test_only_the_rough_path_gets_more_steps(at_once):
    def forward(x, paths):
        return torch.where(paths == 0, x[:, 0], torch.sigmoid(300 * (x[:, 1] - 0.2)))

    scores, checks = integrate(forward, torch.ones(2, 2), torch.zeros(2, 2), at_once, 0)
    torch.testing.assert_close(scores, torch.eye(2), atol=TOLERANCE, rtol=0)
    assert checks["converged"].all()
    assert checks["steps"][0] == 4 < checks["steps"][1] <= 40
    assert checks["delta"].tolist() == pytest.approx((scores.sum(-1) - 1).tolist(), abs=1e-5)


def test_a_jump_that_has_no_gradient_is_reported_as_not_converged():
    _, checks = integrate(lambda x, _: (x[:, 0] + 0.2).round(), ONES, 0 * ONES, 16, 0.02)
    assert checks.loc[0, ["delta", "converged"]].tolist() == [-1, False]
