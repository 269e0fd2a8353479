"""Each loss against values derived by hand."""

import math
import subprocess
import sys

import pytest
import torch

from sumlab_baselines import (
    compute_consum_loss,
    compute_entailment_loss,
    compute_focus_reward,
    compute_gold_loss,
    compute_qfcl_loss,
    compute_question_reward_loss,
    compute_seqco_loss,
    compute_simcls_loss,
    compute_simmcs_loss,
    compute_soft_sharing_loss,
    compute_summareranker_loss,
    compute_type_reward,
)
from sumlab_baselines.losses import estimate_simmcs_margins


def create_tensor(values):
    return torch.tensor(values, dtype=torch.float64, requires_grad=True)


def assert_value(actual, expected):
    assert actual.tolist() == pytest.approx(expected, abs=5e-5)


def test_importing_the_losses_loads_only_torch():
    script = (
        "import sys, torch; loaded = set(sys.modules); from sumlab_baselines import *;"
        "print(*{name.partition('.')[0] for name in sys.modules.keys() - loaded} - sys.stdlib_module_names)"
    )
    packages = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert set(packages) == {"gecsum", "sumlab_baselines"}


@pytest.mark.parametrize(("greedy_log_prob", "expected"), [(-1, 1 + 2.5), (-4, 1)])
def test_consum(greedy_log_prob, expected):
    reference, greedy = create_tensor([[-1, -1, -1, -1]]), create_tensor([[greedy_log_prob, math.nan]])
    loss = compute_consum_loss(reference, torch.ones(1, 4), greedy, torch.tensor([[1, 0]]), 0.5, 1.5)
    assert_value(loss, expected)


@pytest.mark.parametrize("padding", [0, 3])
@pytest.mark.parametrize(
    ("options", "expected", "expected_weights"),
    [(("s", 0.1, 0), 1.2754, [0.5 * 5.2, 0.1 * 5.4]), (("p", 0, 1), 12.2474, [0.5 * 58.86057, 0.05 * 59.08371])],
)
def test_gold(options, expected, expected_weights, padding):
    log_probs, old_log_probs, mle_log_probs = (
        create_tensor([[*map(math.log, probabilities), *[-math.inf] * padding]])
        for probabilities in [(0.5, 0.25), (0.5, 0.05), (0.8, 0.4)]
    )
    loss = compute_gold_loss(log_probs, old_log_probs, mle_log_probs, log_probs.isfinite(), *options)
    loss.backward()
    assert_value(loss, expected)
    assert_value(-2 * log_probs.grad[0], expected_weights + [0] * padding)
    assert old_log_probs.grad is None
    assert mle_log_probs.grad is None


def test_gold_sums_six_bounded_rewards():
    log_probs, mle_log_probs = create_tensor([[-1] * 7]), torch.tensor([[0.01, *[0.5] * 6]]).log()
    compute_gold_loss(log_probs, torch.zeros(1, 7), mle_log_probs, torch.ones(1, 7), "s", min_reward=0.1).backward()
    assert_value(-7 * log_probs.grad[0], [2.6, 3, 3.5, 4, 4.5, 5, 5.5])
    with pytest.raises(ValueError, match="variant must be 'p' or 's', got 'q'"):
        compute_gold_loss(log_probs, log_probs, log_probs, torch.ones(1, 7), "q")


def test_simmcs():
    scores, generator = create_tensor([[-0.02, -0.01]]), torch.Generator().manual_seed(0)
    loss = compute_simmcs_loss(scores, torch.tensor([[0.6, 0.4]]), create_tensor([-0.1]), generator)
    assert_value(torch.stack(loss), [0.0115, math.log(1 + math.exp(0.7))])
    loss.ranking.backward()
    assert scores.grad.tolist() == [[-1, 1]]


def test_simmcs_with_qualities_of_zero():
    loss = compute_simmcs_loss(create_tensor([[-0.02, -0.01]]), torch.zeros(1, 2), create_tensor([0]))
    assert_value(torch.stack(loss), [0, math.log(2)])


def test_simmcs_margins_are_corrected_and_clamped():
    # Half of the resamples of two scores have gap 0 and half have gap d, so the margin is 2d - d / 2.
    scores = create_tensor([[0, 0.0006], [0, 0.0001], [0, 1]])
    margins = estimate_simmcs_margins(scores, torch.Generator().manual_seed(0))
    assert margins.tolist() == pytest.approx([0.0009, 0.0005, 0.0015])


def test_seqco():
    attended, targets = create_tensor([[[1, 0], [0, 1], [1, 0]]]), create_tensor([[[1, 1], [0, 1], [-1, 0]]])
    loss = compute_seqco_loss(attended, targets, torch.tensor([[1, 1, 0]]))
    loss.backward()
    assert_value(loss, (1 - 0.5**0.5) / 2)
    assert targets.grad is None


@pytest.mark.parametrize(
    ("hard_count", "temperature", "expected"), [(2, 1, 0.5890), (0, 1, 0.3133), (0, 0.5, math.log(1 + math.exp(-2)))]
)
def test_qfcl(hard_count, temperature, expected):
    queries, keys, queue = create_tensor([[[1, 0], [1, 0]]]), create_tensor([[1, 0]]), create_tensor([[0, 1]])
    loss = compute_qfcl_loss(queries, keys, queue, queue.expand(1, hard_count, 2), temperature)
    loss.backward()
    assert_value(loss, expected)
    assert keys.grad is None
    assert queue.grad is None


@pytest.mark.parametrize(("sample_reward", "greedy_reward", "expected"), [(0.8, 0.5, 0.62), (0.5, 0.8, 0.05)])
def test_question_reward_loss(sample_reward, greedy_reward, expected):
    inputs = map(create_tensor, [1, [-2], [sample_reward], [greedy_reward]])
    assert_value(compute_question_reward_loss(*inputs), expected)


def test_type_reward():
    # Row 0: class 1 has F1 2/3 and support 1; class 0 has F1 4/5 and support 3.
    predicted = torch.tensor([[1, 1, 0, 0], [0, 0, 0, 0], [1, 1, 1, 1]])
    expected = torch.tensor([[1, 0, 0, 0], [0, 0, 0, 0], [0, 0, 0, 0]])
    assert_value(compute_type_reward(predicted, expected), [(2 / 3 + 3 * 4 / 5) / 4, 1, 0])


def test_focus_reward():
    assert compute_focus_reward(["back", "pain", "pain"], ["chest", "pain"]) == pytest.approx(2 / 5)
    assert compute_focus_reward([], []) == 0


def test_simcls():
    scores, reference_scores = create_tensor([[0.5, 0.7, 0.4]]), create_tensor([0.6])
    assert_value(compute_simcls_loss(scores, reference_scores), 0.105 + 0.1 / 3)
    assert_value(compute_simcls_loss(scores, reference_scores, qualities=torch.tensor([[1, 1, 0]])), 0.1 / 3)


def test_summareranker():
    assert_value(compute_summareranker_loss(create_tensor([[[math.log(3)], [0]]]), torch.tensor([[[1], [0]]])), 0.4904)


def test_entailment_loss():
    assert_value(compute_entailment_loss(create_tensor([[0.5, 0.5], [1, 3]]), torch.tensor([1, 0])), (0.5 + 9) / 2)


def test_soft_sharing_loss_ignores_the_last_layer_and_has_zero_gradient_at_equal_weights():
    first_layers = [[create_tensor([3, 4]), equal_weight := create_tensor([1])], [create_tensor([7])]]
    loss = compute_soft_sharing_loss(first_layers, [[torch.zeros(2), torch.ones(1)], [torch.zeros(1)]])
    assert_value(loss, 3.2436)
    assert torch.autograd.grad(loss, equal_weight)[0].item() == 0
