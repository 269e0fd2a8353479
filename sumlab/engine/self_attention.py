"""Self-attention patterns: which keys each query attends to."""

from typing import Protocol

import torch
from torch import Tensor

from sumlab.engine.embeddings import RelativePositionBias
from sumlab.engine.prefix_tree import PrefixTrees
from sumlab.ops.attention import AttentionKernel, concatenate_heads, pack_heads, pad_heads, split_heads
from sumlab.ops.linear import cast_for_autocast
from sumlab.ops.packing import Packing

MAX_PADDED_CPU_LENGTH = 64  # above this length, one call per sequence is faster on a CPU than a padded batch


class AttentionPattern(Protocol):
    def attend(self, kernel: AttentionKernel, layer_index: int, *inputs: Tensor) -> Tensor:
        """`inputs` are the queries, keys and values. They and the output are `[tokens, heads, head_dim]`."""


class SequencePattern:
    """Attention within each sequence of `packing`."""

    def __init__(self, packing: Packing, position_bias: RelativePositionBias | None, *, causal: bool) -> None:
        self.packing, self.causal, self.has_bias = packing, causal, position_bias is not None
        positions = torch.arange(packing.max_length, device=packing.mask.device)[None]
        is_ragged = packing.index is not None
        is_split = is_ragged and positions.is_cpu and packing.max_length > MAX_PADDED_CPU_LENGTH
        self.mask: Tensor | None = None
        if not causal:  # the mask has a batch axis only where it must hide padding
            visible = (packing.mask if is_ragged and not is_split else positions >= 0)[:, None]
            self.mask = build_attention_mask(visible, position_bias, positions, positions)
        elif self.has_bias:
            visible = positions[:, :, None] >= positions[:, None]
            self.mask = build_attention_mask(visible, position_bias, positions, positions)
        # Slicing once, not per layer, also allocates one full-size bias gradient per sequence, not per layer.
        lengths = packing.lengths if is_split else []
        self.sequence_masks = [None if self.mask is None else self.mask[..., :size, :size] for size in lengths]

    def attend(self, kernel: AttentionKernel, layer_index: int, *inputs: Tensor) -> Tensor:
        queries, keys, values = inputs
        if not self.has_bias and kernel.supports_packed(queries):
            return kernel.attend_packed(queries, keys, values, self.packing, self.packing, self.causal)
        if not self.sequence_masks:
            queries, keys, values = (pad_heads(self.packing, rows) for rows in inputs)
            return pack_heads(self.packing, kernel(queries, keys, values, self.mask))
        sequences = (split_heads(self.packing, rows) for rows in inputs)
        return concatenate_heads([*map(kernel, *sequences, self.sequence_masks, strict=True)])


class PathPattern:
    """Causal attention along each path of a prefix tree, which costs less than a mask over all pairs of nodes."""

    def __init__(self, trees: PrefixTrees, position_bias: RelativePositionBias | None) -> None:
        self.trees, self.causal_pattern = trees, SequencePattern(trees.path_packing, position_bias, causal=True)

    def attend(self, kernel: AttentionKernel, layer_index: int, *inputs: Tensor) -> Tensor:
        if len(self.trees.visited_nodes) == len(self.trees.tokens):  # no prefix is shared
            return self.causal_pattern.attend(kernel, layer_index, *inputs)
        path_inputs = [rows.index_select(0, self.trees.visited_nodes) for rows in inputs]
        return self.causal_pattern.attend(kernel, layer_index, *path_inputs).index_select(0, self.trees.first_visits)


def build_attention_mask(
    visible: Tensor, position_bias: RelativePositionBias | None, query_positions: Tensor, key_positions: Tensor
) -> Tensor:
    """Convert the boolean `visible`, `[batch, queries, keys]`, to the mask of an `AttentionKernel`."""
    if position_bias is None:
        return visible[:, None]
    bias = cast_for_autocast(position_bias(query_positions, key_positions))
    return torch.where(visible[:, None], bias, -torch.inf).contiguous()
