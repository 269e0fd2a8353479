"""Losses on a model's own samples, as plain tensor functions. Compute their inputs without dropout."""

from typing import Literal

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from gecsum.tensors import average_pairs, find_ranked_pairs, promote_precision, subtract_pairs, sum_masked

AdvantageScale = Literal["group", "batch", "none"]
Average = Literal["token", "sequence"]


def group_advantages(rewards: Tensor, scale: AdvantageScale = "group") -> Tensor:
    """`[batch, k]` rewards, centered in each group and divided by the sample deviation of the group or of the batch.

    A group of equal rewards gets exactly 0.
    """
    if scale not in ("group", "batch", "none"):
        raise ValueError(f"scale must be 'group', 'batch' or 'none', got {scale!r}")
    shifted = promote_precision(rewards) - rewards[..., :1]  # exact zeros, which centering alone would not give
    centered = shifted - shifted.mean(-1, keepdim=True)
    if scale == "none":
        return centered
    variances = centered.square().sum(-1, keepdim=True) / max(rewards.shape[-1] - 1, 1)
    deviations = (variances if scale == "group" else variances.mean()).sqrt()
    return torch.where(deviations > 0, centered / deviations, 0)


def policy_gradient_loss(
    token_log_probs: Tensor,
    mask: Tensor,
    advantages: Tensor,
    ref_log_probs: Tensor | None = None,
    kl_weight: float = 0.0,
    average: Average = "token",
) -> Tensor:
    """Group-relative policy gradient (Shao et al. 2024): the mean of `-advantage * ratio + kl_weight * KL`.

    The samples are the policy's own, so the probability ratio is 1 and has the gradient of the log-probability.
    token_log_probs, mask, ref_log_probs: [batch, k, tokens]; advantages: [batch, k].
    `average` is over all tokens, or over each sequence's tokens and then over sequences.
    """
    if average not in ("token", "sequence"):
        raise ValueError(f"average must be 'token' or 'sequence', got {average!r}")
    log_probs = torch.where(mask.bool(), promote_precision(token_log_probs), 0)
    losses = -advantages.detach()[..., None] * (log_probs - log_probs.detach()).exp()
    if kl_weight:
        if ref_log_probs is None:
            raise ValueError(f"kl_weight {kl_weight} needs ref_log_probs")
        losses = losses + kl_weight * estimate_kl(token_log_probs, ref_log_probs, mask)
    sums, lengths = sum_masked(losses, mask), mask.sum(-1)
    return sums.sum() / lengths.sum().clamp(min=1) if average == "token" else (sums / lengths.clamp(min=1)).mean()


def dpo_loss(log_probs: Tensor, ref_log_probs: Tensor, beta: float = 0.1, qualities: Tensor | None = None) -> Tensor:
    """DPO (Rafailov et al. 2023): the mean over pairs i < j of `-logsigmoid(beta * (r_i - r_j))`.

    `r = log_probs - ref_log_probs`; both are `[batch, k]` sums over tokens, with the best candidate first.
    Given `qualities`, pairs that tie are omitted.
    """
    better, worse, pair_mask = find_ranked_pairs(log_probs, qualities)
    log_ratios = promote_precision(log_probs) - ref_log_probs.detach()
    return average_pairs(-logsigmoid(-beta * subtract_pairs(log_ratios, better, worse)), pair_mask)


def estimate_kl(token_log_probs: Tensor, ref_log_probs: Tensor, mask: Tensor) -> Tensor:
    """For each sampled token, `exp(d) - d - 1` with `d = ref_log_probs - token_log_probs`; 0 where `mask` is false."""
    differences = torch.where(mask.bool(), ref_log_probs.detach() - promote_precision(token_log_probs), 0)
    return differences.expm1() - differences
