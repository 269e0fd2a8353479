"""D-HGN's keys."""

from typing import Literal, Self

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt, model_validator

from sentmask.config import GruConfig
from sumlab.base.section import Share
from sumlab_baselines.config import BaselineConfig, GraphFilesConfig, SmoothedFinetuningConfig


class NetworkConfig(GruConfig):
    copy_words: Literal[True] = True
    """The decoder copies by its attention weights."""
    graph_layers: NonNegativeInt = 1
    """Graph attention layers. With 0, no information passes between nodes."""
    graph_width: PositiveInt = 200
    """The size of a node's state."""
    graph_heads: PositiveInt = 8
    """Attention heads in a graph layer."""
    coverage_penalty: NonNegativeFloat = 1
    """In search, the cost of each unit of attention above 1 that a source word has received."""
    rerank_count: PositiveInt = 4
    """Of this many best hypotheses, the one with the fewest repeated bigrams is the summary."""

    @model_validator(mode="after")
    def _check_head_count(self) -> Self:
        if self.graph_width % self.graph_heads:
            raise ValueError(f"graph_width {self.graph_width} is not a multiple of graph_heads {self.graph_heads}")
        return self


class DHgnConfig(SmoothedFinetuningConfig):
    label_smoothing: Share = 0
    """For the reference's loss."""
    halve_from_step: PositiveInt = 2000
    """The first step at which the learning rate is halved."""
    halve_every: PositiveInt = 1000
    """Steps between later halvings."""


class Config(GraphFilesConfig, BaselineConfig):
    likelihood: None = None
    """The network starts untrained, and `finetuning` is its only stage."""
    gru: NetworkConfig = NetworkConfig()
    """The word-level network, which replaces `model`. Its recurrent layers are LSTMs."""
    finetuning: DHgnConfig = DHgnConfig()
    """D-HGN's stage."""

    @property
    def starting_model_name(self) -> None:
        return None
