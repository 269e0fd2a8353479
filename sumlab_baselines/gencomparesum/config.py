"""GenCompareSum's keys."""

from typing import Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

import sentmask.config
from sumlab.base.section import Section
from sumlab.config.decoding import DecodingConfig
from sumlab.config.model import ModelConfig


class Extraction(sentmask.config.Extraction):
    name: Literal["gencomparesum"] = "gencomparesum"  # type: ignore[assignment]
    """The sentence ranker."""


class GenCompareSumConfig(Section):
    generator: ModelConfig = ModelConfig()
    """The model that writes fragments. It has the keys of `model`."""
    section_sentences: PositiveInt = 4
    """Sentences in each input of the generator."""
    sample_count: PositiveInt = 3
    """Fragments sampled for each section."""
    top_k: NonNegativeInt = 10
    """Only this many of the likeliest tokens are drawn from; 0 is all."""
    temperature: PositiveFloat = 0.5
    """The sampling temperature."""
    max_length: int = Field(64, ge=2)
    """Most tokens in a fragment, the decoder's start token included."""
    fragment_count: PositiveInt = 10
    """Only the fragments with the largest weights are compared with the sentences."""
    ngram_size: NonNegativeInt = 4
    """Fragments that share an n-gram of this size are merged, and sentences are blocked; 0 disables both."""
    encoder: str = "google-bert/bert-base-uncased"
    """BERTScore's BERT or RoBERTa model, or `scratch` for a random one with `model.scratch`'s sizes."""
    encoder_layer: PositiveInt = 9
    """The layer whose states BERTScore compares."""

    def create_decoding(self, seed: int) -> DecodingConfig:
        sampling = self.model_dump(include={"top_k", "temperature", "max_length"})
        return DecodingConfig(do_sample=True, beams=self.sample_count, no_repeat_ngram=0, seed=seed, **sampling)


class Config(sentmask.config.Config):
    extractor: Extraction = Extraction()
    """The number of sentences to select."""
    abstractor: None = None
    """The extract is the summary."""
    gencomparesum: GenCompareSumConfig = GenCompareSumConfig()
    """Generation and comparison."""
