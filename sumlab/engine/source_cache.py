"""Each decoder layer's keys and values for the sources, stored once per document for all of its summaries."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Self

import torch
from torch import Tensor

from sumlab.ops.attention import AttentionKernel, concatenate_heads, pack_heads, pad_heads, split_heads
from sumlab.ops.packing import Packing

MAX_PADDED_CPU_LENGTH = 256  # source tokens; above it, a call per document costs less than reading the padding

# Arguments: `attend(queries, keys, values, mask)`; padded queries, keys and values; the `[documents, length]` masks
# `present` and `selected`. It may pass `attend` several copies of the queries, concatenated along the length.
SourceAttention = Callable[
    [Callable[[Tensor, Tensor, Tensor, Tensor], Tensor], Tensor, Tensor, Tensor, Tensor, Tensor], Tensor
]


@dataclass(frozen=True)
class PackedSourceCache:
    layers: list[tuple[Tensor, Tensor]]  # keys and values, each [tokens, heads, head_dim]
    packing: Packing

    @property
    def document_count(self) -> int:
        return len(self.packing.mask)

    def attend(self, kernel: AttentionKernel, layer_index: int, queries: Tensor, query_packing: Packing) -> Tensor:
        """`queries` and the output are `[tokens, heads, head_dim]`."""
        return kernel.attend_packed(queries, *self.layers[layer_index], query_packing, self.packing, causal=False)

    def select_documents(self, indices: Tensor) -> Self:
        packing = Packing.from_mask(self.packing.mask[indices])
        row_indices = torch.arange(len(self.layers[0][0]), device=indices.device)
        row_indices = packing.pack(self.packing.pad(row_indices)[indices])
        return type(self)([(keys[row_indices], values[row_indices]) for keys, values in self.layers], packing)


@dataclass(frozen=True)
class PaddedSourceCache:
    layers: list[tuple[Tensor, Tensor]]  # keys and values, each [documents, heads, length, head_dim]
    present: Tensor
    selected: Tensor
    attention: SourceAttention | None

    @property
    def document_count(self) -> int:
        return len(self.present)

    def attend(self, kernel: AttentionKernel, layer_index: int, queries: Tensor, query_packing: Packing) -> Tensor:
        inputs = (pad_heads(query_packing, queries), *self.layers[layer_index])
        if self.attention:
            return pack_heads(query_packing, self.attention(kernel, *inputs, self.present, self.selected))
        return pack_heads(query_packing, kernel(*inputs, self.present[:, None, None]))

    def select_documents(self, indices: Tensor) -> Self:
        layers = [(keys[indices], values[indices]) for keys, values in self.layers]
        return replace(self, layers=layers, present=self.present[indices], selected=self.selected[indices])


@dataclass(frozen=True)
class SplitSourceCache:
    """Separate tensors for each document, so that attention reads no padding and `select_documents` copies nothing."""

    documents: list[Sequence[tuple[Tensor, Tensor]]]  # each layer's keys and values, each [1, heads, length, head_dim]
    selected: list[Tensor]  # each [1, length]
    attention: SourceAttention | None

    @property
    def layers(self) -> list[tuple[Tensor, Tensor]]:
        """The first document's."""
        return list(self.documents[0])

    @property
    def document_count(self) -> int:
        return len(self.documents)

    def attend(self, kernel: AttentionKernel, layer_index: int, queries: Tensor, query_packing: Packing) -> Tensor:
        is_visible = queries.new_ones(1, 1, 1, 1, dtype=torch.bool)

        def attend_to_document(rows: Tensor, layers: Sequence[tuple[Tensor, Tensor]], selected: Tensor) -> Tensor:
            if not rows.numel():
                return rows
            if self.attention:
                return self.attention(kernel, rows, *layers[layer_index], torch.ones_like(selected), selected)
            return kernel(rows, *layers[layer_index], is_visible)

        document_rows = split_heads(query_packing, queries)
        return concatenate_heads([*map(attend_to_document, document_rows, self.documents, self.selected, strict=True)])

    def select_documents(self, indices: Tensor) -> Self:
        documents = [self.documents[index] for index in indices.tolist()]
        return replace(self, documents=documents, selected=[self.selected[index] for index in indices.tolist()])


@dataclass(frozen=True)
class MultiSourceCache:
    """The sources' cache, with a cache for each further input that a decoder's added sublayers attend to."""

    primary: SourceCache
    auxiliary: list[SourceCache]

    @property
    def layers(self) -> list[tuple[Tensor, Tensor]]:
        return self.primary.layers

    @property
    def document_count(self) -> int:
        return self.primary.document_count

    def attend(self, kernel: AttentionKernel, layer_index: int, queries: Tensor, query_packing: Packing) -> Tensor:
        return self.primary.attend(kernel, layer_index, queries, query_packing)

    def select_documents(self, indices: Tensor) -> Self:
        primary, *auxiliary = (cache.select_documents(indices) for cache in (self.primary, *self.auxiliary))
        return type(self)(primary, auxiliary)


SourceCache = PackedSourceCache | PaddedSourceCache | SplitSourceCache | MultiSourceCache


def build_source_cache(
    layers: Iterator[tuple[Tensor, Tensor]],
    packing: Packing,
    selected: Tensor,
    attention: SourceAttention | None,
    kernel: AttentionKernel,
) -> SourceCache:
    """Consume `layers` lazily, so that only one layer exists in both packed and padded form."""
    first_layer = next(layers)
    layers = chain([first_layer], layers)
    if attention is None and kernel.supports_packed(first_layer[0]):
        return PackedSourceCache(list(layers), packing)
    if packing.mask.is_cpu and packing.max_length > MAX_PADDED_CPU_LENGTH:
        split_layers = (
            [*zip(*(map(Tensor.contiguous, split_heads(packing, rows)) for rows in layer), strict=True)]
            for layer in layers
        )
        split_selected = packing.pack(selected)[None].split(packing.lengths, dim=1)
        return SplitSourceCache([*zip(*split_layers, strict=True)], [*split_selected], attention)
    padded_layers = [
        (pad_heads(packing, keys).contiguous(), pad_heads(packing, values).contiguous()) for keys, values in layers
    ]
    return PaddedSourceCache(padded_layers, packing.mask, selected, attention)
