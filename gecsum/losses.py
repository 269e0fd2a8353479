"""GECSum's losses, and other ranking losses, as plain tensor functions.

A ranking loss takes `[batch, k]` scores with the best candidate first, and returns the mean over the batch.
Given the candidates' `qualities`, it omits the pairs that tie.
"""

from typing import Literal, NamedTuple

import torch
from torch import Tensor

from gecsum.tensors import average_pairs, find_ranked_pairs, promote_precision, subtract_pairs, sum_masked

Reduction = Literal["pairs", "offsets"]


class GecsumLoss(NamedTuple):
    """`total = reference + pseudo + gamma * ranking`."""

    total: Tensor
    reference: Tensor
    pseudo: Tensor
    ranking: Tensor


def sequence_scores(token_log_probs: Tensor, mask: Tensor, length_penalty: float = 2.0) -> Tensor:
    """Eq. 7: `log P(S | D) / |S| ** beta`, from `[..., tokens]` to `[...]`, in float32 or better."""
    return sum_masked(token_log_probs, mask) / mask.sum(-1).clamp(min=1) ** length_penalty


def ranking_loss(
    scores: Tensor, margin: float = 0.001, reduction: Reduction = "pairs", qualities: Tensor | None = None
) -> Tensor:
    """Eq. 8: the sum over i < j of `max(0, s_j - s_i + (j - i) * margin)`.

    `offsets`, as in BRIO's code, takes the mean within each rank gap j - i and sums over the gaps.
    """
    if reduction not in ("pairs", "offsets"):
        raise ValueError(f"reduction must be 'pairs' or 'offsets', got {reduction!r}")
    better, worse, pair_mask = find_ranked_pairs(scores, qualities)
    gaps = (worse - better).to(promote_precision(scores).dtype)
    losses = (subtract_pairs(scores, better, worse) + gaps * margin).relu() * pair_mask
    if reduction == "offsets":
        losses = losses / (scores.shape[-1] - gaps)
    return losses.sum(-1).mean()


def slic_rank_loss(scores: Tensor, margin: float, qualities: Tensor | None = None) -> Tensor:
    """SLiC's rank loss (Zhao et al. 2023): the mean over pairs of `max(0, margin - s_better + s_worse)`."""
    better, worse, pair_mask = find_ranked_pairs(scores, qualities)
    return average_pairs((subtract_pairs(scores, better, worse) + margin).relu(), pair_mask)


def slic_margin_loss(scores: Tensor, margin: float, qualities: Tensor) -> Tensor:
    """SLiC's margin loss: the mean over pairs of `max(0, margin * (q_better - q_worse) - s_better + s_worse)`."""
    better, worse, pair_mask = find_ranked_pairs(scores, qualities)
    margins = -margin * subtract_pairs(qualities, better, worse)
    return average_pairs((subtract_pairs(scores, better, worse) + margins).relu(), pair_mask)


def listmle_loss(scores: Tensor, qualities: Tensor | None = None) -> Tensor:
    """ListMLE (Xia et al. 2008): the sum over i of `logsumexp(s_i, s_i+1, ..., s_k) - s_i`."""
    better, worse, pair_mask = find_ranked_pairs(scores, qualities)
    scores, k = promote_precision(scores), scores.shape[-1]
    is_compared = torch.eye(k, dtype=torch.bool, device=scores.device).repeat(*scores.shape[:-1], 1, 1)
    is_compared[..., better, worse] = pair_mask
    return (torch.where(is_compared, scores[..., None, :], -torch.inf).logsumexp(-1) - scores).sum(-1).mean()


def pseudo_summary_loss(token_log_probs: Tensor, mask: Tensor, quality: Tensor, eta: float = 2.0) -> Tensor:
    """Eq. 10's second term, summed over tokens: `exp(quality) ** eta * -log P(best candidate | D)`.

    `token_log_probs` and `mask` are `[batch, tokens]`. `quality`, `[batch]`, is the mean token log-probability of
    the reference given that candidate, and gets no gradient.
    """
    return -((eta * quality.detach()).exp() * sum_masked(token_log_probs, mask)).sum()


def gecsum_loss(
    reference_log_probs: Tensor,
    reference_mask: Tensor,
    candidate_log_probs: Tensor,
    candidate_mask: Tensor,
    qualities: Tensor,
    *,
    length_penalty: float = 2.0,
    margin: float = 0.001,
    gamma: float = 100.0,
    eta: float = 2.0,
    reduction: Reduction = "pairs",
) -> GecsumLoss:
    """Eq. 10, with the paper's settings for CNN/DailyMail. The first two terms are means over their tokens.

    reference_log_probs, reference_mask: [batch, tokens]. To smooth labels, pass minus the smoothed token losses.
    candidate_log_probs, candidate_mask: [batch, k, tokens], in any order.
    qualities: [batch, k], the mean token log-probability of the reference given each candidate (Eq. 6).
    """
    qualities, order = qualities.detach().sort(descending=True, stable=True)
    log_probs, mask = (part.take_along_dim(order[..., None], dim=1) for part in (candidate_log_probs, candidate_mask))
    reference = -sum_masked(reference_log_probs, reference_mask).sum() / reference_mask.sum()
    pseudo = pseudo_summary_loss(log_probs[:, 0], mask[:, 0], qualities[:, 0], eta) / mask[:, 0].sum()
    ranking = ranking_loss(sequence_scores(log_probs, mask, length_penalty), margin, reduction, qualities)
    return GecsumLoss(reference + pseudo + gamma * ranking, reference, pseudo, ranking)
