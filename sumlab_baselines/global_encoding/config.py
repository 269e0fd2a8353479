"""Global Encoding's keys."""

from typing import Literal

from pydantic import PositiveInt

import sentmask.config
from sumlab.config.stage import LikelihoodConfig


class NetworkConfig(sentmask.config.GruConfig):
    layers: PositiveInt = 3
    """LSTM layers in the encoder, and in the decoder. Each direction of the encoder has `hidden` units."""
    gated: bool = True
    """Enable the convolutional gate. Without it, the model is the attention LSTM that the paper starts from."""
    copy_words: Literal[False] = False
    """The decoder does not copy."""


class HalvingConfig(LikelihoodConfig):
    halve_from_epoch: PositiveInt | None = None
    """The learning rate is halved at the start of this epoch, counted from 1, and of each later one."""


class Config(sentmask.config.Config):
    extractor: None = None
    """No sentences are selected."""
    abstractor: Literal["gru"] = "gru"
    """The network is word-level, and is configured by `gru`."""
    gru: NetworkConfig = NetworkConfig()
    """The LSTM encoder-decoder."""
    likelihood: HalvingConfig = HalvingConfig()
    """The only stage."""
