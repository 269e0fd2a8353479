"""A complete model on the engine: encode the sources once, then score any number of summaries."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from sumlab.engine.layers import CrossAttention, DropoutRates, ForwardContext, ForwardOptions, TransformerStack
from sumlab.engine.prefix_tree import PrefixTrees
from sumlab.engine.prompt_cache import PrefillPattern, PromptCache, PromptTreePattern
from sumlab.engine.self_attention import PathPattern, SequencePattern
from sumlab.engine.source_cache import SourceAttention, SourceCache, build_source_cache
from sumlab.ops.attention import pad_heads
from sumlab.ops.linear import cast_for_autocast
from sumlab.ops.packing import Packing
from sumlab.ops.vocabulary_head import compute_label_log_probs


class SourceBatch(NamedTuple):
    tokens: Tensor  # packed
    packing: Packing
    selected: Tensor  # [documents, length], for `attention`
    attention: SourceAttention | None


class OutputHead(nn.Module):
    """The vocabulary projection of `hf_model`. Its tensors are read at each use, because `.to()` replaces buffers."""

    def __init__(self, hf_model: Any, input_scale: float = 1) -> None:
        super().__init__()
        self.hf_model, self.input_scale = hf_model, input_scale

    def get_weight_and_bias(self) -> tuple[Tensor, Tensor | None]:
        bias = getattr(self.hf_model, "final_logits_bias", None)
        return self.hf_model.lm_head.weight, None if bias is None else bias[0]

    def forward(
        self, hidden: Tensor, trees: PrefixTrees, temperature: float, token_budget: int
    ) -> tuple[Tensor, Tensor]:
        """Return `compute_label_log_probs` for every visit of `trees`, given the hidden state of every node."""
        hidden = hidden.index_select(0, trees.edge_nodes) * (self.input_scale / temperature)
        weight, bias = self.get_weight_and_bias()
        bias = None if bias is None else bias / temperature
        log_probs, others = compute_label_log_probs(hidden, weight, bias, trees.edge_labels, token_budget)
        return log_probs.index_select(0, trees.visited_edges), others.index_select(0, trees.visited_edges)


class Transformer[Cache](nn.Module, ABC):
    def __init__(self, decoder: TransformerStack, head: OutputHead, dropout: DropoutRates) -> None:
        super().__init__()
        self.decoder, self.head, self.dropout = decoder, head, dropout

    @abstractmethod
    def encode_sources(self, sources: SourceBatch, options: ForwardOptions) -> Cache:
        """Compute each decoder layer's keys and values for `sources`."""

    @abstractmethod
    def decode_trees(self, trees: PrefixTrees, cache: Cache, options: ForwardOptions) -> Tensor:
        """Return the final hidden state of every node."""


class EncoderDecoder(Transformer[SourceCache]):
    def __init__(
        self, encoder: TransformerStack, decoder: TransformerStack, head: OutputHead, dropout: DropoutRates
    ) -> None:
        super().__init__(decoder, head, dropout)
        self.encoder = encoder
        self.cross_attentions = [module for module in decoder.modules() if isinstance(module, CrossAttention)]

    def encode_sources(self, sources: SourceBatch, options: ForwardOptions) -> SourceCache:
        tokens, packing, selected, attention = sources
        hidden = run_encoder(self.encoder, tokens, packing, options)
        return project_states(self.cross_attentions, hidden, packing, options, selected, attention)

    def decode_trees(self, trees: PrefixTrees, cache: SourceCache, options: ForwardOptions) -> Tensor:
        pattern = PathPattern(trees, self.decoder.position_bias)
        return self.decoder(trees.tokens, ForwardContext(options, trees.node_packing, trees.depths, pattern, cache))


class DecoderOnly(Transformer[PromptCache]):
    def encode_sources(self, sources: SourceBatch, options: ForwardOptions) -> PromptCache:
        tokens, packing, selected, attention = sources
        pattern = PrefillPattern(packing)
        self.decoder(tokens, ForwardContext(options, packing, packing.get_positions(), pattern))
        layers = [(pad_heads(packing, keys), pad_heads(packing, values)) for keys, values in pattern.stop_recording()]
        last_positions = packing.mask.sum(1, keepdim=True) - 1
        present = torch.arange(packing.max_length, device=tokens.device) < last_positions
        last_tokens = packing.pad(tokens).gather(1, last_positions)
        return PromptCache(layers, present, selected, attention, last_tokens, last_positions)

    def decode_trees(self, trees: PrefixTrees, cache: PromptCache, options: ForwardOptions) -> Tensor:
        packing = trees.node_packing
        tokens = torch.where(trees.depths == 0, packing.pack(cache.start_tokens.expand_as(packing.mask)), trees.tokens)
        positions = packing.pack(cache.start_positions.expand_as(packing.mask)) + trees.depths
        return self.decoder(tokens, ForwardContext(options, packing, positions, PromptTreePattern(trees, cache)))


def run_encoder(encoder: TransformerStack, tokens: Tensor, packing: Packing, options: ForwardOptions) -> Tensor:
    """Return the final hidden state of each of the packed `tokens`."""
    pattern = SequencePattern(packing, encoder.position_bias, causal=False)
    return cast_for_autocast(encoder(tokens, ForwardContext(options, packing, packing.get_positions(), pattern)))


def project_states(
    cross_attentions: Sequence[CrossAttention],
    hidden: Tensor,
    packing: Packing,
    options: ForwardOptions,
    selected: Tensor | None = None,
    attention: SourceAttention | None = None,
) -> SourceCache:
    """Compute the keys and values of the packed rows `hidden`, for one attention per decoder layer."""
    layers = (module.project_source(hidden, options) for module in cross_attentions)
    selected = packing.mask if selected is None else selected
    return build_source_cache(layers, packing, selected, attention, cross_attentions[0].create_kernel(options))
