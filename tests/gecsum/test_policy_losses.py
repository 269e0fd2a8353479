import math

import pytest
import torch

from gecsum import dpo_loss, group_advantages, policy_gradient_loss

MASK = torch.tensor([[[True, False, False], [True, True, True]]])


@pytest.mark.parametrize("scale", ["group", "batch", "none"])
@pytest.mark.parametrize("rewards", [torch.full((1, 8), 0.35), torch.full((2, 6), 0.1), torch.tensor([[0.7], [0.2]])])
def test_equal_rewards_and_groups_of_one_have_no_advantage(rewards, scale):
    assert group_advantages(rewards, scale).tolist() == torch.zeros_like(rewards).tolist()


def test_advantages_use_the_sample_deviation():
    rewards = torch.tensor([[1.0, 0, 0, 0], [5, 5, 5, 5]])
    assert group_advantages(rewards)[0].tolist() == [1.5, -0.5, -0.5, -0.5]
    assert group_advantages(rewards, "none")[0].tolist() == [0.75, -0.25, -0.25, -0.25]
    assert group_advantages(rewards, "batch")[0, 0].item() == pytest.approx(0.75 / 0.125**0.5)


@pytest.mark.parametrize(
    ("average", "expected", "gradient"),
    [("token", 0.5, [-1 / 4, 0, 0, 1 / 4, 1 / 4, 1 / 4]), ("sequence", 0, [-1 / 2, 0, 0, 1 / 6, 1 / 6, 1 / 6])],
)
def test_the_policy_gradient_by_token_and_by_sequence(average, expected, gradient):
    log_probs = torch.tensor([[[-1, -math.inf, math.nan], [-2, -3, -4]]], requires_grad=True)
    loss = policy_gradient_loss(log_probs, MASK, torch.tensor([[1.0, -1]]), average=average)
    assert loss.item() == expected
    assert torch.autograd.grad(loss, log_probs)[0].flatten().tolist() == pytest.approx(gradient)


def test_the_kl_term_estimates_the_divergence():
    policy, reference = torch.tensor([0.25, 0.25, 0.5]), torch.tensor([0.6, 0.3, 0.1])
    samples = torch.tensor([[[0, 1, 2, 2]]])  # in the policy's proportions
    loss = policy_gradient_loss(policy.log()[samples], samples >= 0, torch.zeros(1, 1), reference.log()[samples], 2)
    assert loss.item() == pytest.approx(2 * (policy * (policy / reference).log()).sum().item())
    with pytest.raises(ValueError, match="needs ref_log_probs"):
        policy_gradient_loss(policy.log()[samples], samples >= 0, torch.zeros(1, 1), kl_weight=2)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_dpo_on_one_pair(dtype):
    loss = dpo_loss(torch.tensor([[-10, -15]], dtype=dtype), torch.tensor([[-12, -14]], dtype=dtype), beta=0.1)
    assert (loss.dtype, loss.item()) == (torch.float32, pytest.approx(0.5544, abs=1e-4))


def test_dpo_omits_ties():
    log_probs, qualities = torch.tensor([[-10.0, -3, -15]]), torch.tensor([[1.0, 1, 0]])
    expected = (math.log1p(math.exp(-0.5)) + math.log1p(math.exp(-1.2))) / 2
    assert dpo_loss(log_probs, torch.zeros(1, 3), 0.1, qualities).item() == pytest.approx(expected)
