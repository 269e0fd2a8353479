import math
import subprocess
import sys
from itertools import combinations, permutations

import pytest
import torch
from torch import tensor

import gecsum

WRONG_WAY = tensor([[0.0, 1.0, 2.0]])


def test_ranking_loss_by_hand():
    assert gecsum.ranking_loss(WRONG_WAY, 0.1, "pairs").item() == pytest.approx(4.4)
    assert gecsum.ranking_loss(WRONG_WAY, 0.1, "offsets").item() == pytest.approx(3.3)
    assert gecsum.ranking_loss(-WRONG_WAY, 0.1).item() == 0


def test_a_tied_pair_adds_no_loss():
    assert gecsum.ranking_loss(WRONG_WAY, 0.1, qualities=tensor([[5, 5, 1]])).item() == pytest.approx(3.3)
    assert gecsum.ranking_loss(WRONG_WAY, 0.1, qualities=tensor([[5, 5, 5]])).item() == 0


@pytest.mark.parametrize("k", [1, 2, 5, 16])
def test_ranking_loss_equals_a_loop_over_pairs(k):
    scores = torch.randn(3, k, generator=torch.Generator().manual_seed(k), dtype=torch.float64)
    rows = scores.tolist()
    hinges = [(j - i, max(0, row[j] - row[i] + (j - i) * 0.3)) for row in rows for i, j in combinations(range(k), 2)]
    assert gecsum.ranking_loss(scores, 0.3).item() == pytest.approx(sum(loss for _, loss in hinges) / 3)
    by_gap = sum(loss / (k - gap) for gap, loss in hinges) / 3
    assert gecsum.ranking_loss(scores, 0.3, "offsets").item() == pytest.approx(by_gap)


def test_an_unknown_reduction_is_refused():
    with pytest.raises(ValueError, match="'pairs' or 'offsets'"):
        gecsum.ranking_loss(WRONG_WAY, reduction="mean")


def test_sequence_scores_ignore_whatever_padding_holds():
    log_probs = tensor([[-1.0, -3.0, -math.inf], [-1.0, -2.0, -6.0]], dtype=torch.bfloat16)
    scores = gecsum.sequence_scores(log_probs, tensor([[1, 1, 0], [1, 1, 1]]), length_penalty=2)
    assert scores.dtype == torch.float32
    assert scores.tolist() == [-1, -1]


def test_gecsum_loss_by_hand():
    candidates = tensor([[[-1.0, 0.0], [-2.0, -4.0]]], requires_grad=True)
    qualities = tensor([[-3.0, math.log(0.5)]], requires_grad=True)  # the second candidate is the better one
    mask = tensor([[[1, 0], [1, 1]]])
    loss = gecsum.gecsum_loss(
        tensor([[-1.0, -2.0]]), tensor([[1, 1]]), candidates, mask, qualities, length_penalty=1, margin=0.1, gamma=10
    )
    assert [part.item() for part in loss] == pytest.approx([23.25, 1.5, 0.25 * 3, -1 + 3 + 0.1])
    loss.total.backward()
    assert qualities.grad is None


def test_slic_losses_by_hand():
    assert gecsum.slic_rank_loss(WRONG_WAY, 1).item() == pytest.approx((2 + 3 + 2) / 3)
    qualities = tensor([[0.9, 0.5, 0.5]])
    assert gecsum.slic_margin_loss(WRONG_WAY, 10, qualities).item() == pytest.approx((4 + 1 + 4 + 2) / 2)


@pytest.mark.parametrize("seed", range(3))
def test_slic_rank_loss_is_torchs_hinge_over_all_pairs(seed):
    scores = torch.randn(3, 5, generator=torch.Generator().manual_seed(seed))
    better, worse = (scores[:, list(places)] for places in zip(*combinations(range(5), 2), strict=True))
    expected = torch.nn.functional.margin_ranking_loss(better, worse, torch.ones_like(better), margin=0.7)
    torch.testing.assert_close(gecsum.slic_rank_loss(scores, 0.7), expected)


@pytest.mark.parametrize("seed", range(3))
def test_listmle_gives_the_orders_probabilities_that_sum_to_one(seed):
    scores = torch.randn(1, 4, generator=torch.Generator().manual_seed(seed))
    losses = [gecsum.listmle_loss(scores[:, list(order)]).item() for order in permutations(range(4))]
    assert sum(math.exp(-loss) for loss in losses) == pytest.approx(1)


def test_listmle_is_the_negative_log_probability_of_the_order():
    scores = tensor([[1.0, 2.0, 3.0]]).log()
    assert gecsum.listmle_loss(scores).item() == pytest.approx(-math.log(1 / 6 * 2 / 5))
    assert gecsum.listmle_loss(scores, tensor([[2, 1, 1]])).item() == pytest.approx(-math.log(1 / 6))


def test_importing_the_losses_loads_only_torch():
    check = "import sys, gecsum, sentmask; print({'transformers', 'pydantic', 'pyarrow', 'sumlab'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "set()"
