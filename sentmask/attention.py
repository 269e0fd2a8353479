"""Sentence-aware mask attention (Eqs. 4 to 6), as stateless tensor functions."""

from collections.abc import Callable

import torch
from torch import Tensor

XI = -1e6


def mixed_attention(
    logits: Tensor, selected: Tensor, epsilon: float = 0.95, present: Tensor | None = None, xi: float = XI
) -> Tensor:
    """`epsilon * softmax(e) + (1 - epsilon) * softmax(e + eta)` over the last axis; eta is 0 if selected, else xi.

    logits: [batch, ..., tokens]. selected, present: [batch, tokens], or any shape that broadcasts to the logits'.
    Padding, where `present` is false, has weight 0. The softmaxes run in at least float32: xi overflows float16.
    """
    if not 0 <= epsilon <= 1:
        raise ValueError(f"epsilon must be in [0, 1], got {epsilon}")
    float_logits = logits.to(torch.promote_types(logits.dtype, torch.float32))
    selected = _broadcast_mask(selected, logits)
    present = torch.ones_like(selected) if present is None else _broadcast_mask(present, logits)
    unmasked, masked = compute_attention_biases(present, selected, xi, float_logits.dtype)
    weights = epsilon * (float_logits + unmasked).softmax(-1) + (1 - epsilon) * (float_logits + masked).softmax(-1)
    return weights.to(logits.dtype)


def mixed_attention_outputs(
    attend: Callable[[Tensor, Tensor, Tensor, Tensor], Tensor],
    queries: Tensor,
    keys: Tensor,
    values: Tensor,
    present: Tensor,
    selected: Tensor,
    epsilon: float = 0.95,
    xi: float = XI,
) -> Tensor:
    """`mixed_attention(...) @ values`, on a fused kernel `attend` such as `scaled_dot_product_attention`.

    Mixing the weights equals mixing the two outputs. Each query is duplicated, one copy per mask, so keys and
    values are read once. queries, keys, values: [batch, heads, length, width]; present, selected: [batch, tokens].
    """
    biases = torch.stack(compute_attention_biases(present, selected, xi, queries.dtype), dim=1)
    mask = biases[:, None].repeat_interleave(queries.shape[2], dim=2)
    unmasked, masked = attend(torch.cat([queries, queries], dim=2), keys, values, mask).chunk(2, dim=2)
    return torch.lerp(masked, unmasked, epsilon)


def compute_attention_biases(present: Tensor, selected: Tensor, xi: float, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
    """Return the additive logit biases of the unmasked and the masked attention."""
    unmasked = torch.where(present, 0, -torch.inf)
    # If no token is selected, skip xi: it would shift all logits equally and only lose precision.
    suppressed = ~selected & (selected & present).any(-1, keepdim=True)
    return unmasked.to(dtype), (unmasked + xi * suppressed).to(dtype)


def _broadcast_mask(mask: Tensor, logits: Tensor) -> Tensor:
    """Reshape a `[batch, tokens]` mask to `[batch, 1, ..., tokens]`, to broadcast against `logits`."""
    if mask.dim() == 2:
        mask = mask.reshape(len(mask), *[1] * (logits.dim() - 2), -1)
    return mask.bool()
