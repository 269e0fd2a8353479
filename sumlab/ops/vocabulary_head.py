"""Label log-probabilities, computed in chunks so that the `tokens x vocabulary` logits are never materialized."""

from typing import Any

import torch
from torch import Tensor

from sumlab.ops.linear import cast_and_align, cast_for_autocast, compute_linear
from sumlab.runtime.devices import promote_to_float32

LOGITS_PER_TOKEN = 4096  # a chunk holds `LOGITS_PER_TOKEN * token_budget` logits


def compute_label_log_probs(
    hidden: Tensor, weight: Tensor, bias: Tensor | None, labels: Tensor, token_budget: int
) -> tuple[Tensor, Tensor]:
    """Return each row's label log-probability, and the mean log-probability of the other tokens.

    hidden: [rows, hidden_size]; weight: [vocab_size, hidden_size]; bias: [vocab_size], a constant; labels: [rows].
    """
    chunk_size = max(1, token_budget * LOGITS_PER_TOKEN // len(weight))
    chunks = [slice(start, start + chunk_size) for start in range(0, len(hidden), chunk_size)]
    label_log_probs, log_prob_sums = _ChunkedHead.apply(hidden, weight, bias, labels, chunks)
    return label_log_probs, (log_prob_sums - label_log_probs) / (len(weight) - 1)


def _accumulate_product(total: Tensor | None, left: Tensor, right: Tensor) -> Tensor:
    """Add `left @ right` to `total`, without a temporary when the dtypes match."""
    if total is None:
        return promote_to_float32(left @ right)
    return total.addmm_(left, right) if total.dtype == left.dtype else total.add_(left @ right)


class _ChunkedHead(torch.autograd.Function):
    """The backward pass recomputes every chunk except the last, so a single chunk has no overhead."""

    @staticmethod
    def forward(
        ctx: Any, hidden: Tensor, weight: Tensor, bias: Tensor | None, labels: Tensor, chunks: list[slice]
    ) -> tuple[Tensor, Tensor]:
        vocab_size, hidden, (weight, bias) = len(weight), cast_for_autocast(hidden), cast_and_align(weight, bias)
        label_log_probs, log_prob_sums = [], []
        for chunk in chunks:
            log_probs = promote_to_float32(compute_linear(hidden[chunk], weight, bias)).log_softmax(-1)
            label_log_probs.append(log_probs.gather(1, labels[chunk, None]).squeeze(1))
            log_prob_sums.append(log_probs[:, :vocab_size].sum(1))
        ctx.vocab_size, ctx.chunks = vocab_size, chunks
        ctx.save_for_backward(hidden, weight, bias, labels, log_probs)
        return torch.cat(label_log_probs), torch.cat(log_prob_sums)

    @staticmethod
    def backward(ctx: Any, grad_label_log_probs: Tensor, grad_sums: Tensor) -> tuple[Tensor | None, ...]:
        hidden, weight, bias, labels, last_log_probs = ctx.saved_tensors
        grad_hidden, grad_weight = [], None
        for chunk in ctx.chunks:
            if chunk is ctx.chunks[-1]:
                probs = last_log_probs.exp()
            else:
                probs = promote_to_float32(compute_linear(hidden[chunk], weight, bias)).softmax(-1)
            grad_label, grad_sum = grad_label_log_probs[chunk, None], grad_sums[chunk, None]
            grad_logits = probs.mul_(-grad_label - ctx.vocab_size * grad_sum).add_(grad_sum)
            grad_logits = grad_logits.scatter_add_(1, labels[chunk, None], grad_label).to(weight.dtype)
            grad_hidden.append(grad_logits @ weight)
            if ctx.needs_input_grad[1]:
                grad_weight = _accumulate_product(grad_weight, grad_logits.T, hidden[chunk])
            del probs, grad_logits  # free them before the next chunk is allocated
        return torch.cat(grad_hidden), None if grad_weight is None else grad_weight[: ctx.vocab_size], None, None, None
