"""The interface of a network that can be scored and decoded."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from sumlab.config.decoding import DecodingConfig
from sumlab.config.machine import MachineConfig
from sumlab.decoding.state import DecoderState, SpecialTokens
from sumlab.engine.source_cache import SourceAttention
from sumlab.models.preprocessors.base import Source, TokenIds

LabelGroups = Sequence[Sequence[TokenIds]]  # the summaries of each document


class Backbone[Encoded](nn.Module, ABC):
    machine = MachineConfig()
    special_tokens: SpecialTokens
    max_positions: int | None = None  # the longest summary that the network has positions for

    @abstractmethod
    def encode_sources(self, sources: Sequence[Source], attention: SourceAttention | None) -> Encoded:
        """All that depends on the sources alone. `attention` replaces the plain attention to them."""

    @abstractmethod
    def score_labels(self, encoded: Encoded, labels: LabelGroups, temperature: float = 1) -> tuple[Tensor, Tensor]:
        """Each label's log-probability, and the mean log-probability of the other tokens at its position.

        Both are flat: every label of every summary of every document, in order. Logits are divided by `temperature`.
        """

    @abstractmethod
    def create_decoder_state(self, encoded: Encoded, hypothesis_count: int, max_steps: int) -> DecoderState:
        """The state that the decoding loop advances."""

    @abstractmethod
    def get_named_weights(self) -> dict[str, nn.Parameter]:
        """Every parameter under its name in checkpoints, which is part of the stored format."""

    @abstractmethod
    def get_settings(self) -> dict[str, Any]:
        """JSON-like values that determine outputs and gradients, apart from the weights."""

    @abstractmethod
    def save(self, directory: Path, decoding: DecodingConfig) -> dict[str, Any]:
        """Write the weights, and return the entries for the model's manifest."""

    def check_source_attention(self) -> None:
        """Raise a `UserError` if `encode_sources` does not support an `attention`."""

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device
