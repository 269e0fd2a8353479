"""The `Backbone` implementation of the GRU network."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from sentmask.config import GruConfig, MaskConfig
from sentmask.embeddings import create_embeddings
from sentmask.gru.network import LOG_ZERO, EncodedSources, GruNetwork, RecurrentNetwork, StepOutput
from sentmask.source_attention import MixedAttention
from sentmask.storage import get_stored_weights, save_weights
from sentmask.vocabulary import END_ID, PAD_ID, START_ID, UNKNOWN_ID, Vocabulary
from sumlab.config.decoding import DecodingConfig
from sumlab.decoding.state import DecoderState, SpecialTokens
from sumlab.engine.source_cache import SourceAttention
from sumlab.models.backbones.base import Backbone, LabelGroups
from sumlab.models.preprocessors.base import Source
from sumlab.ops.packing import Packing
from sumlab.runtime.devices import to_device

MaskedSources = tuple[EncodedSources, MaskConfig]


class GruBackbone(Backbone[MaskedSources]):
    special_tokens = SpecialTokens(START_ID, (END_ID,), PAD_ID, banned_ids=(PAD_ID, UNKNOWN_ID, START_ID))
    method = "sentmask"  # the package whose `load` opens the export

    def __init__(self, vocabulary: Vocabulary, config: GruConfig) -> None:
        super().__init__()
        self.config, self.network = config, self.create_network(create_embeddings(vocabulary, config.words), config)

    def create_network(self, word_embeddings: nn.Embedding, config: Any) -> RecurrentNetwork:
        return GruNetwork(word_embeddings, config)

    def encode_sources(self, sources: Sequence[Source], attention: SourceAttention | None) -> MaskedSources:
        """Only `attention.mask` is used: the GRU's attention is additive, and calls no fused kernel."""
        packing = Packing.from_lengths([len(source.token_ids) for source in sources], self.device)
        tokens = packing.pad(to_device([*chain.from_iterable(source.token_ids for source in sources)], self.device))
        selected = [*chain.from_iterable(source.selected or [True] * len(source.token_ids) for source in sources)]
        mask = attention.mask if isinstance(attention, MixedAttention) else MaskConfig(epsilon=1)
        return self.network.encode(tokens, packing.mask, packing.pad(to_device(selected, self.device))), mask

    def score_labels(
        self, encoded: MaskedSources, labels: LabelGroups, temperature: float = 1
    ) -> tuple[Tensor, Tensor]:
        sources, mask = encoded
        summaries = [token_ids for group in labels for token_ids in group]
        packing = Packing.from_lengths([*map(len, summaries)], self.device)
        label_ids = to_device([*chain.from_iterable(summaries)], self.device)
        inputs = packing.pad(label_ids).roll(1, dims=1).unflatten(0, (len(labels), -1))
        inputs[..., 0] = START_ID

        state, steps = sources.last_state.expand(-1, inputs.shape[1], -1), []
        for embeddings in self.network.embed_steps(inputs):
            new_state, output = self.network.decode_embeddings(sources, state, embeddings, mask)
            steps.append((state, *output))
            state = new_state
        states, *fields = (torch.stack(field, dim=2).flatten(1, 2) for field in zip(*steps, strict=True))
        output = self.network.attend_to_copies(sources, states, StepOutput(*fields), mask)
        output = StepOutput(*(packing.pack(field.unflatten(1, inputs.shape[1:]).flatten(0, 1)) for field in output))
        document_indices = torch.arange(len(labels), device=self.device)[:, None, None].expand_as(inputs)
        log_probs = self.network.log_probs(output, sources.tokens[packing.pack(document_indices.flatten(0, 1))])
        if temperature != 1:
            log_probs = (log_probs / temperature).log_softmax(1)

        label_log_probs = log_probs.gather(1, label_ids[:, None]).squeeze(1)
        vocabulary_size = self.network.word_embeddings.num_embeddings
        is_known = label_ids < vocabulary_size
        other_sums = log_probs[:, :vocabulary_size].sum(1) - label_log_probs * is_known
        return label_log_probs, other_sums / (vocabulary_size - is_known.long())

    def create_decoder_state(self, encoded: MaskedSources, hypothesis_count: int, max_steps: int) -> DecoderState:
        return GruDecoderState(self.network, *encoded)

    def get_named_weights(self) -> dict[str, nn.Parameter]:
        return get_stored_weights(self.network)

    def get_settings(self) -> dict[str, Any]:
        return self.config.model_dump(exclude={"words": {"glove", "pretrained"}})

    def save(self, directory: Path, decoding: DecodingConfig) -> dict[str, Any]:
        save_weights(directory, self.get_named_weights())
        return {"method": self.method, "kind": "gru", "config": self.get_settings(), "decoding": decoding.model_dump()}


class GruDecoderState:
    def __init__(self, network: RecurrentNetwork, sources: EncodedSources, mask: MaskConfig) -> None:
        self.network, self.sources, self.mask, self.state = network, sources, mask, sources.last_state

    def decode_step(self, tokens: Tensor, parent_indices: Tensor, packing: Packing) -> Tensor:
        state = self.state.take_along_dim(parent_indices[..., None], dim=1)
        self.state, output = self.network.advance(self.sources, state, tokens, self.mask)
        source_tokens = packing.pack(self.sources.tokens[:, None].expand(-1, tokens.shape[1], -1))
        log_probs = self.network.log_probs(StepOutput(*map(packing.pack, output)), source_tokens)
        return torch.threshold_(log_probs, LOG_ZERO / 2, -torch.inf)

    def select_documents(self, indices: Tensor) -> None:
        self.sources, self.state = EncodedSources(*(field[indices] for field in self.sources)), self.state[indices]
