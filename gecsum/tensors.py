"""Tensor operations that the losses share. They compute in float32 or better: half precision loses small margins."""

import torch
from torch import Tensor


def promote_precision(values: Tensor) -> Tensor:
    return values.to(torch.promote_types(values.dtype, torch.float32))


def sum_masked(values: Tensor, mask: Tensor) -> Tensor:
    return torch.where(mask.bool(), promote_precision(values), 0).sum(-1)


def find_ranked_pairs(scores: Tensor, qualities: Tensor | None) -> tuple[Tensor, Tensor, Tensor]:
    """The indices i and j of every pair i < j, and a `[batch, pairs]` mask of the pairs whose qualities differ."""
    better, worse = torch.triu_indices(scores.shape[-1], scores.shape[-1], 1, device=scores.device)
    if qualities is None:
        return better, worse, torch.ones_like(scores[..., better], dtype=torch.bool)
    return better, worse, qualities[..., better] != qualities[..., worse]


def subtract_pairs(values: Tensor, better: Tensor, worse: Tensor) -> Tensor:
    """`values[worse] - values[better]` over the last axis."""
    values = promote_precision(values)
    return values.index_select(-1, worse) - values.index_select(-1, better)


def average_pairs(losses: Tensor, pair_mask: Tensor) -> Tensor:
    """The mean over each document's unmasked pairs, then over documents."""
    return ((losses * pair_mask).sum(-1) / pair_mask.sum(-1).clamp(min=1)).mean()
