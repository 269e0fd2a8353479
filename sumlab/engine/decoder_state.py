"""Incremental decoding of many hypotheses per source, with one key-value cache per document."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from sumlab.engine.layers import ForwardContext, ForwardOptions
from sumlab.engine.prompt_cache import PromptCache, attend_under_mask
from sumlab.engine.self_attention import build_attention_mask
from sumlab.engine.source_cache import SourceAttention, SourceCache
from sumlab.engine.transformer import Transformer
from sumlab.ops.attention import AttentionKernel, pack_heads, pad_heads
from sumlab.ops.cuda_graph import CudaGraphPool, CudaGraphRunner
from sumlab.ops.linear import TensorFunction
from sumlab.ops.packing import Packing
from sumlab.runtime.devices import promote_to_float32

PRUNE_INTERVAL = 8  # decoding steps
WINDOW_INCREMENT = 128  # cache slots


@dataclass(frozen=True)
class CachePattern:
    """Writes the new keys and values to `slots`, then attends to the cache under `mask`."""

    kv_cache: Tensor
    packing: Packing
    slots: Tensor
    mask: Tensor
    selected: Tensor
    attention: SourceAttention | None

    def attend(self, kernel: AttentionKernel, layer_index: int, *inputs: Tensor) -> Tensor:
        queries, new_keys, new_values = (pad_heads(self.packing, rows) for rows in inputs)
        keys, values = self.kv_cache[layer_index, :, :, :, : self.mask.shape[-1]]
        keys.index_copy_(2, self.slots, new_keys)
        values.index_copy_(2, self.slots, new_values)
        outputs = attend_under_mask(kernel, queries, keys, values, self.mask, self.selected, self.attention)
        return pack_heads(self.packing, outputs)


class TreeDecoderState:
    """Extends each document's prefix tree by one level per step.

    A document's hypotheses share one cache, and `ancestor_mask` marks each hypothesis's slots in it. Reordering
    hypotheses permutes that mask and copies no keys or values. A decoder-only model's prompt fills the first slots.
    """

    def __init__(
        self,
        transformer: Transformer[Any],
        encoded: SourceCache | PromptCache,
        hypothesis_count: int,
        max_steps: int,
        options: ForwardOptions,
        compute_logits: TensorFunction,
    ) -> None:
        self.transformer, self.options, self.compute_logits = transformer, options, compute_logits
        prompt = encoded if isinstance(encoded, PromptCache) else None
        self.source_cache = None if isinstance(encoded, PromptCache) else encoded
        keys, document_count = encoded.layers[0][0], encoded.document_count
        no_slots = keys.new_zeros(document_count, 0, dtype=torch.bool)
        present, self.slot_selected = (prompt.present, prompt.selected) if prompt else (no_slots, no_slots)
        capacity = present.shape[1] + hypothesis_count * max_steps
        self.kv_cache = keys.new_empty(
            (len(encoded.layers), 2, document_count, keys.shape[1], capacity, keys.shape[-1])
        )
        self.ancestor_mask = present[:, None].expand(-1, hypothesis_count, -1)
        self.slot_positions = torch.arange(present.shape[1], device=keys.device).expand_as(present)
        self.identity = torch.eye(hypothesis_count, dtype=torch.bool, device=keys.device)
        self.start_positions = keys.new_zeros(document_count, 1, dtype=torch.long)
        self.start_tokens: Tensor | None = None
        self.prompt_attention: SourceAttention | None = None
        self.depth = 0
        if prompt:
            self.start_tokens, self.start_positions = prompt.start_tokens, prompt.start_positions
            self.prompt_attention = prompt.attention
            for layer_cache, layer in zip(self.kv_cache, prompt.layers, strict=True):
                layer_cache[..., : present.shape[1], :] = torch.stack(layer)

    def decode_step(self, tokens: Tensor, parent_indices: Tensor, packing: Packing) -> Tensor:
        if self.depth == 0 and self.start_tokens is not None:
            tokens = self.start_tokens.expand_as(tokens)
        parent_mask = self.ancestor_mask.take_along_dim(parent_indices[:, :, None], dim=1)
        self.ancestor_mask = parent_mask & packing.mask[:, :, None]
        if self.depth and self.depth % PRUNE_INTERVAL == 0:
            self._prune_cache()
        slot_count, positions = self.ancestor_mask.shape[2], (self.start_positions + self.depth).expand_as(tokens)
        slots = torch.arange(slot_count, slot_count + tokens.shape[1], device=tokens.device)
        self.ancestor_mask = torch.cat([self.ancestor_mask, self.identity.expand(len(tokens), -1, -1)], dim=2)
        self.slot_positions = torch.cat([self.slot_positions, positions], dim=1)
        self.slot_selected = functional.pad(self.slot_selected, (0, tokens.shape[1]), value=True)
        self.depth += 1
        slot_tensors = self.ancestor_mask, self.slot_positions, self.slot_selected
        return self._run_decoder(packing, tokens, positions, slots, *slot_tensors)

    def select_documents(self, indices: Tensor) -> None:
        slot_count = self.ancestor_mask.shape[2]
        for layer_cache in self.kv_cache:
            layer_cache[:, : len(indices), :, :slot_count] = layer_cache[:, :, :, :slot_count][:, indices]
        self.kv_cache = self.kv_cache[:, :, : len(indices)]
        if self.source_cache:
            self.source_cache = self.source_cache.select_documents(indices)
        if self.start_tokens is not None:
            self.start_tokens = self.start_tokens[indices]
        self.ancestor_mask, self.start_positions = self.ancestor_mask[indices], self.start_positions[indices]
        self.slot_positions, self.slot_selected = self.slot_positions[indices], self.slot_selected[indices]

    def _run_decoder(
        self, packing: Packing, tokens: Tensor, positions: Tensor, slots: Tensor, *slot_tensors: Tensor
    ) -> Tensor:
        """Return the next-token log-probabilities of `tokens`, and store their keys and values at `slots`."""
        decoder, (visible, slot_positions, slot_selected) = self.transformer.decoder, slot_tensors
        mask = build_attention_mask(visible, decoder.position_bias, positions[:, :1], slot_positions)
        pattern = CachePattern(self.kv_cache, packing, slots, mask, slot_selected, self.prompt_attention)
        context = ForwardContext(self.options, packing, packing.pack(positions), pattern, self.source_cache)
        hidden = decoder(packing.pack(tokens), context) * self.transformer.head.input_scale
        return promote_to_float32(self.compute_logits(hidden)).log_softmax(-1)

    def _prune_cache(self) -> None:
        """Remove the slots that are no hypothesis's ancestor, if that frees at least 25% of the slots."""
        is_live = self.ancestor_mask.any(1)
        live_count = int(is_live.sum(1).max())
        if live_count > 0.75 * is_live.shape[1]:
            return
        live_slots = is_live.argsort(dim=1, descending=True, stable=True)[:, :live_count]
        for layer_cache in self.kv_cache:
            target = layer_cache[..., :live_count, :]
            target.copy_(layer_cache.gather(3, live_slots[None, :, None, :, None].expand_as(target)))
        self.ancestor_mask = self.ancestor_mask.take_along_dim(live_slots[:, None], dim=2)
        self.slot_positions = self.slot_positions.gather(1, live_slots)
        self.slot_selected = self.slot_selected.gather(1, live_slots)


class GraphedDecoderState(TreeDecoderState):
    """Replays the decoder as a CUDA graph. Shapes must be static, so it attends to a padded window of the cache."""

    def __init__(self, *arguments: Any, graph_pool: CudaGraphPool) -> None:
        super().__init__(*arguments)
        # A NaN in an uninitialized slot would propagate through the mask.
        self.kv_cache[..., self.ancestor_mask.shape[2] :, :] = 0
        self.graph_pool, self.window_size = graph_pool, 0
        self.runner: Callable[..., Tensor] | None = None

    def select_documents(self, indices: Tensor) -> None:
        self.runner = None
        super().select_documents(indices)

    def _run_decoder(
        self, packing: Packing, tokens: Tensor, positions: Tensor, slots: Tensor, *slot_tensors: Tensor
    ) -> Tensor:
        if packing.index is not None:  # the row count is not static
            return super()._run_decoder(packing, tokens, positions, slots, *slot_tensors)
        slot_count = self.ancestor_mask.shape[2]
        if slot_count > self.window_size:
            window_size = WINDOW_INCREMENT * (3 * slot_count // 2 // WINDOW_INCREMENT + 1)
            self.window_size, self.runner = min(self.kv_cache.shape[4], window_size), None
        padding = (0, self.window_size - slot_count)
        inputs = (tokens, positions, slots, *(functional.pad(tensor, padding) for tensor in slot_tensors))
        if self.runner is None:
            self.captured_packing = packing  # the graph reads its `offsets`
            self.runner = CudaGraphRunner(self.graph_pool, partial(super()._run_decoder, packing), *inputs)
        return self.runner(*inputs)
