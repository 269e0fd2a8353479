"""A decoder-only model's prompt, computed once per document as the root of its prefix tree."""

from dataclasses import dataclass

import torch
from torch import Tensor

from sumlab.engine.prefix_tree import PrefixTrees
from sumlab.engine.self_attention import SequencePattern
from sumlab.engine.source_cache import SourceAttention
from sumlab.ops.attention import AttentionKernel, pack_heads, pad_heads
from sumlab.ops.packing import Packing


@dataclass(frozen=True)
class PromptCache:
    """The prompt's last token is the decoder's start token, so `present` excludes it."""

    layers: list[tuple[Tensor, Tensor]]  # keys and values, each [documents, kv_heads, length, head_dim]
    present: Tensor  # [documents, length]
    selected: Tensor  # [documents, length]
    attention: SourceAttention | None
    start_tokens: Tensor  # [documents, 1]
    start_positions: Tensor  # [documents, 1]

    @property
    def document_count(self) -> int:
        return len(self.present)


class PrefillPattern:
    """Causal attention within each prompt, which records every layer's keys and values."""

    def __init__(self, packing: Packing) -> None:
        self.causal_pattern = SequencePattern(packing, None, causal=True)
        self.layers: list[tuple[Tensor, Tensor]] | None = []

    def attend(self, kernel: AttentionKernel, layer_index: int, *inputs: Tensor) -> Tensor:
        queries, keys, values = inputs
        if self.layers is not None:
            self.layers.append((keys, values))
        return self.causal_pattern.attend(kernel, layer_index, queries, keys, values)

    def stop_recording(self) -> list[tuple[Tensor, Tensor]]:
        """Return the recorded layers. A checkpointed layer calls `attend` again in the backward pass."""
        layers, self.layers = self.layers, None
        return layers or []


class PromptTreePattern:
    """Attention from each node of a prefix tree to the prompt and to the node's ancestors, under one softmax."""

    def __init__(self, trees: PrefixTrees, prompt: PromptCache) -> None:
        self.packing, self.prompt = trees.node_packing, prompt
        prompt_mask = prompt.present[:, None].expand(-1, self.packing.max_length, -1)
        self.mask = torch.cat([prompt_mask, trees.build_ancestor_mask()], dim=2)[:, None]
        self.selected = torch.cat([prompt.selected, torch.ones_like(self.packing.mask)], dim=1)

    def attend(self, kernel: AttentionKernel, layer_index: int, *inputs: Tensor) -> Tensor:
        queries, keys, values = (pad_heads(self.packing, rows) for rows in inputs)
        prompt_keys, prompt_values = self.prompt.layers[layer_index]
        keys, values = torch.cat([prompt_keys, keys], dim=2), torch.cat([prompt_values, values], dim=2)
        outputs = attend_under_mask(kernel, queries, keys, values, self.mask, self.selected, self.prompt.attention)
        return pack_heads(self.packing, outputs)


def attend_under_mask(
    kernel: AttentionKernel,
    queries: Tensor,
    keys: Tensor,
    values: Tensor,
    mask: Tensor,
    selected: Tensor,
    attention: SourceAttention | None,
) -> Tensor:
    """Apply `attention`, which knows only per-key masks, together with the per-query boolean `mask`."""
    if attention is None:
        return kernel(queries, keys, values, mask)

    def attend_visible(stacked_queries: Tensor, keys: Tensor, values: Tensor, source_mask: Tensor) -> Tensor:
        visible = mask.repeat(1, 1, stacked_queries.shape[2] // queries.shape[2], 1)
        hidden_value = False if source_mask.dtype == torch.bool else -torch.inf
        return kernel(stacked_queries, keys, values, torch.where(visible, source_mask, hidden_value))

    return attention(attend_visible, queries, keys, values, torch.ones_like(selected), selected)
