"""Scaled dot-product attention, on padded batches or on packed rows."""

from dataclasses import dataclass
from functools import cache, partial
from typing import cast

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel
lazy from torch.nn.attention.varlen import varlen_attn

from sumlab.ops.dropout import apply_dropout
from sumlab.ops.packing import Packing
from sumlab.ops.routes import FastRoute, check_close, create_check_inputs

# cuDNN is excluded: it compiles a plan for each new shape, and nearly every batch has a new shape.
CUDA_BACKENDS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
FLASH_HEAD_DIMS = range(8, 129, 8)


@dataclass(frozen=True)
class AttentionKernel:
    dropout_rate: float = 0
    scale: float | None = None  # None means head_dim ** -0.5

    def __call__(self, queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None) -> Tensor:
        """queries, keys, values: `[batch, heads, length, head_dim]`. mask: boolean, additive, or None for causal.

        `keys` and `values` may have fewer heads than `queries` (grouped-query attention).
        """
        is_fused_on_cpu = queries.is_cpu and self.dropout_rate == 0 and (mask is None or not mask.requires_grad)
        group_size = queries.shape[1] // keys.shape[1]
        if mask is not None and group_size > 1 and not (is_fused_on_cpu and queries.requires_grad):
            # Concatenating a group's queries reads its keys and values once, but autograd would save the repeated mask.
            mask = mask.expand(-1, -1, queries.shape[2], -1).repeat(1, 1, group_size, 1)
            return self(queries.reshape(*keys.shape[:2], -1, keys.shape[3]), keys, values, mask).reshape(queries.shape)
        if not is_fused_on_cpu:
            keys, values = _repeat_heads(queries, keys, values)
        arguments = queries, keys, values, mask, self.dropout_rate
        attend = partial(functional.scaled_dot_product_attention, *arguments, is_causal=mask is None, scale=self.scale)
        if not queries.is_cpu:
            with sdpa_kernel(CUDA_BACKENDS):
                return attend()
        if is_fused_on_cpu:
            return attend(enable_gqa=group_size > 1)
        # The fused CPU kernel supports neither dropout nor a mask gradient, and PyTorch's fallback is slower than this.
        logits = (queries * (self.scale or queries.shape[-1] ** -0.5)) @ keys.mT
        mask = torch.ones(logits.shape[-2:], dtype=torch.bool).tril() if mask is None else mask
        logits += torch.where(mask, 0, -torch.inf) if mask.dtype == torch.bool else mask
        return apply_dropout(logits.softmax(-1), self.dropout_rate) @ values

    def supports_packed(self, rows: Tensor) -> bool:
        """Return whether `attend_packed` accepts `rows`, of shape `[rows, heads, head_dim]`."""
        route = PACKED_ATTENTION_WITH_DROPOUT if self.dropout_rate else PACKED_ATTENTION
        return rows.dtype == torch.bfloat16 and rows.shape[2] in FLASH_HEAD_DIMS and route.is_enabled(rows.device)

    def attend_packed(
        self, queries: Tensor, keys: Tensor, values: Tensor, query_packing: Packing, key_packing: Packing, causal: bool
    ) -> Tensor:
        """Run FlashAttention within each sequence. queries, keys, values: `[rows, heads, head_dim]`."""
        keys, values = _repeat_heads(queries, keys, values)
        lengths = query_packing.offsets, key_packing.offsets, query_packing.max_length, key_packing.max_length
        if self.dropout_rate:  # `varlen_attn` wraps this private operator, but has no dropout parameter
            operator = torch.ops.aten._flash_attention_forward.default
            return operator(queries, keys, values, *lengths, self.dropout_rate, causal, False, scale=self.scale)[0]
        with sdpa_kernel(SDPBackend.FLASH_ATTENTION):
            window_size = (-1, 0 if causal else -1)
            return cast(Tensor, varlen_attn(queries, keys, values, *lengths, scale=self.scale, window_size=window_size))


def pad_heads(packing: Packing, rows: Tensor) -> Tensor:
    """Convert `[rows, heads, head_dim]` to `[batch, heads, length, head_dim]`."""
    return packing.pad(rows).transpose(1, 2)


def pack_heads(packing: Packing, padded: Tensor) -> Tensor:
    """Convert `[batch, heads, length, head_dim]` to `[rows, heads, head_dim]`."""
    return packing.pack(padded.transpose(1, 2))


def split_heads(packing: Packing, rows: Tensor) -> list[Tensor]:
    """Convert `[rows, heads, head_dim]` to a view of shape `[1, heads, length, head_dim]` for each sequence."""
    return [sequence[None].transpose(1, 2) for sequence in rows.split(packing.lengths)]


def concatenate_heads(sequences: list[Tensor]) -> Tensor:
    """The inverse of `split_heads`."""
    return torch.cat([sequence.transpose(1, 2) for sequence in sequences], dim=1).squeeze(0)


def _repeat_heads(queries: Tensor, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
    """Give `keys` and `values` as many heads, on axis 1, as `queries`."""
    if (group_size := queries.shape[1] // keys.shape[1]) == 1:
        return keys, values
    return keys.repeat_interleave(group_size, 1), values.repeat_interleave(group_size, 1)


@cache
def _supports_flash_attention(device: torch.device) -> bool:
    is_built = device.type == "cuda" and torch.backends.cuda.is_flash_attention_available()
    return is_built and torch.cuda.get_device_capability(device) >= (8, 0)


def _check_packed_attention(device: torch.device, dropout_rate: float) -> None:
    """Compare the output and the three gradients, for self-attention and for cross-attention."""
    kernel, key_packing = AttentionKernel(dropout_rate, scale=0.2), Packing.from_lengths([9, 2, 17], device)
    # With one-hot values the output is the attention weights, which shows the dropout mask.
    one_hot = torch.eye(28, 64, device=device)[:, None].repeat(1, 2, 1)
    for query_lengths, causal in [([9, 2, 17], True), ([5, 0, 3], False)]:
        query_packing = Packing.from_lengths(query_lengths, device)
        shapes = [(sum(query_lengths), 2, 64)] * 2 + [one_hot.shape] * 2
        grad_outputs, *inputs = create_check_inputs(device, torch.bfloat16, *shapes)
        queries, keys, values = (tensor.requires_grad_() for tensor in inputs)
        outputs = []
        for operand in (one_hot.bfloat16(), values):
            with torch.random.fork_rng([device] if device.type == "cuda" else []):
                outputs.append(kernel.attend_packed(queries, keys, operand, query_packing, key_packing, causal))
        dropped_weights, actual = outputs

        mask = query_packing.mask.nonzero()[:, :1] == key_packing.mask.nonzero()[:, 0]
        float_queries, float_keys, one_hot_values = (
            tensor.float().transpose(0, 1) for tensor in (queries, keys, one_hot)
        )
        weights = functional.scaled_dot_product_attention(
            float_queries, float_keys, one_hot_values, mask.tril() if causal else mask, scale=0.2
        )
        if dropout_rate:
            weights = weights * (dropped_weights != 0).transpose(0, 1) / (1 - dropout_rate)
        expected = (weights[..., : len(values)] @ values.float().transpose(0, 1)).transpose(0, 1)
        results = ([output, *torch.autograd.grad(output, inputs, grad_outputs)] for output in (actual, expected))
        for actual_tensor, expected_tensor in zip(*results, strict=True):
            check_close(actual_tensor, expected_tensor, 0.03)


PACKED_ATTENTION, PACKED_ATTENTION_WITH_DROPOUT = (
    FastRoute(
        operation=operation,
        name="packed FlashAttention",
        fallback_name="padded scaled_dot_product_attention",
        is_supported=_supports_flash_attention,
        compare_with_fallback=partial(_check_packed_attention, dropout_rate=dropout_rate),
    )
    for operation, dropout_rate in [("bfloat16 attention", 0), ("bfloat16 attention with dropout", 0.25)]
)
