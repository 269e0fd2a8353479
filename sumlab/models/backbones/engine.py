"""A transformers model, run on the shared-prefix engine."""

from collections.abc import Sequence
from functools import partial
from itertools import chain
from typing import Any

import torch
from torch import Tensor, nn

from sumlab.config.model import ModelConfig
from sumlab.decoding.state import DecoderState
from sumlab.engine.architectures import ARCHITECTURES
from sumlab.engine.decoder_state import GraphedDecoderState, TreeDecoderState
from sumlab.engine.layers import DropoutRates, ForwardOptions
from sumlab.engine.prefix_tree import PrefixTrees
from sumlab.engine.prompt_cache import PromptCache
from sumlab.engine.source_cache import SourceAttention, SourceCache
from sumlab.engine.transformer import SourceBatch, Transformer
from sumlab.models.backbones.base import LabelGroups
from sumlab.models.backbones.pretrained import PretrainedBackbone
from sumlab.models.preprocessors.base import Source
from sumlab.ops.cuda_graph import CUDA_GRAPHS, CudaGraphPool
from sumlab.ops.int8 import compute_refined_logits
from sumlab.ops.linear import PackedWeightCache, apply_linear
from sumlab.ops.packing import Packing
from sumlab.runtime.devices import get_train_token_budget, to_device


class EngineBackbone(PretrainedBackbone[SourceCache | PromptCache]):
    def __init__(self, hf_model: Any, config: ModelConfig) -> None:
        super().__init__(hf_model, config)
        self.packed_weights, self.graph_pool = PackedWeightCache(), CudaGraphPool()
        # Inside a tuple, the engine is not a submodule, so each of `hf_model`'s modules is registered once.
        self._engine: tuple[list[nn.Module], Transformer[Any]] | None = None

    def read_position_limit(self, stack: str) -> int | None:
        """The engine has no sliding-window attention, which equals full attention within one window."""
        limits = super().read_position_limit(stack), getattr(self.hf_model.config, "sliding_window", None)
        return min(filter(None, limits), default=None)

    def get_transformer(self) -> Transformer[Any]:
        """Return the engine's layers. They are rebuilt only if a submodule of `hf_model` was replaced."""
        hf_modules = list(self.hf_model.modules())
        if self._engine is None or self._engine[0] != hf_modules:
            self._engine = hf_modules, self.build_transformer()
        return self._engine[1]

    def build_transformer(self) -> Transformer[Any]:
        """Build new engine layers over the modules of `hf_model`. A subclass may add sublayers to them."""
        return ARCHITECTURES[self.hf_model.config.model_type](self.hf_model)

    def create_source_batch(self, sources: Sequence[Source], attention: SourceAttention | None = None) -> SourceBatch:
        if torch.is_grad_enabled():  # an update follows, so free the packed weights for the backward pass
            self.packed_weights.entries.clear()
        packing = Packing.from_lengths([len(source.token_ids) for source in sources], self.device)
        tokens = to_device([*chain.from_iterable(source.token_ids for source in sources)], self.device)
        flags = [*chain.from_iterable(source.selected or () for source in sources)]
        selected = packing.pad(to_device(flags, self.device)) if flags else packing.mask
        return SourceBatch(tokens, packing, selected, attention)

    def encode_sources(self, sources: Sequence[Source], attention: SourceAttention | None) -> SourceCache | PromptCache:
        transformer = self.get_transformer()
        return transformer.encode_sources(self.create_source_batch(sources, attention), self.get_options(transformer))

    def score_labels(
        self, encoded: SourceCache | PromptCache, labels: LabelGroups, temperature: float = 1
    ) -> tuple[Tensor, Tensor]:
        transformer = self.get_transformer()
        trees = PrefixTrees(labels, self.special_tokens.decoder_start_id, self.device)
        hidden = transformer.decode_trees(trees, encoded, self.get_options(transformer))
        return transformer.head(hidden, trees, temperature, get_train_token_budget(self.machine, self.device))

    def create_decoder_state(
        self, encoded: SourceCache | PromptCache, hypothesis_count: int, max_steps: int
    ) -> DecoderState:
        transformer, use_int8 = self.get_transformer(), self._uses_int8()
        options = ForwardOptions(apply_linear=self.packed_weights.create_linear_function(use_int8, is_decoding=True))
        head = transformer.head.get_weight_and_bias()
        compute_logits = self.packed_weights.prepack_linear(*head, use_int8)
        if use_int8:
            compute_logits = partial(compute_refined_logits, compute_logits, *head)
        arguments = transformer, encoded, hypothesis_count, max_steps, options, compute_logits
        if self.machine.cuda_graphs and CUDA_GRAPHS.is_enabled(self.device):
            return GraphedDecoderState(*arguments, graph_pool=self.graph_pool)
        return TreeDecoderState(*arguments)

    def get_options(self, transformer: Transformer[Any]) -> ForwardOptions:
        dropout, rate = transformer.dropout, self.config.dropout
        if rate is not None:
            dropout = DropoutRates(rate, rate, rate, rate, rate if dropout.output else 0)
        # Checkpointing applies in eval mode too: policy losses take gradients without dropout.
        checkpoint_layers = self.machine.checkpoint_activations and torch.is_grad_enabled()
        packed_linear = self.packed_weights.create_linear_function(self._uses_int8(), is_decoding=False)
        linear_function = apply_linear if torch.is_grad_enabled() else packed_linear
        return ForwardOptions(dropout if self.training else DropoutRates(), checkpoint_layers, linear_function)

    def _uses_int8(self) -> bool:
        return self.machine.precision == "int8" and not torch.is_grad_enabled()
