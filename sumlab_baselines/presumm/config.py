"""PreSumm's keys."""

from typing import Literal

from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

import sentmask.config
from sumlab.base.section import Section, Share
from sumlab.config.stage import LikelihoodConfig
from sumlab_baselines.extraction_config import EpochsConfig


class Extraction(sentmask.config.Extraction):
    name: Literal["presumm"] = "presumm"  # type: ignore[assignment]
    """The sentence ranker."""


class PreSummConfig(Section):
    encoder: str = "google-bert/bert-base-uncased"
    """A BERT or RoBERTa model's Hub name or directory, or `scratch` for a new one with `model.scratch`'s sizes."""
    heads: PositiveInt = 8
    """Attention heads in each new layer."""
    feed_forward: PositiveInt = 2048
    """Feed-forward dimension of each new layer."""
    extractor_layers: NonNegativeInt = 2
    """BertSumExt's layers over the sentence vectors; 0 leaves a linear classifier."""
    extractor_dropout: Share = 0.1
    """Dropout rate in those layers."""
    blocked_ngram: NonNegativeInt = 3
    """BertSumExt skips a sentence that shares an n-gram of this size with a selected one; 0 disables this."""
    decoder_layers: PositiveInt = 6
    """BertSumAbs's decoder layers."""
    decoder_dropout: Share = 0.2
    """Dropout rate in the decoder."""


class TwoRateConfig(LikelihoodConfig):
    encoder_lr: PositiveFloat = 1.414e-5
    """The encoder's peak learning rate. `lr` is the decoder's."""
    encoder_warmup: NonNegativeInt | Share = 0.1
    """The encoder's warm-up steps, or their share of the stage. `warmup` is the decoder's."""


class Config(sentmask.config.Config):
    extractor: Extraction | None = Extraction(top=3)
    """Alone, it is BertSumExt. With `abstractor`, it only initializes the encoder, which is BertSumExtAbs."""
    abstractor: Literal["transformer"] | None = None
    """Alone, it is BertSumAbs."""
    presumm: PreSummConfig = PreSummConfig()
    """The encoder and the new layers."""
    extraction: EpochsConfig = EpochsConfig()
    """The extractor's stage."""
    likelihood: TwoRateConfig = TwoRateConfig()
    """The abstractor's stage."""

    @property
    def starting_model_name(self) -> None:
        return None
