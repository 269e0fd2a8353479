"""GSum's preprocessor, backbone and model."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from torch import nn

from sentmask.extractors.base import Extractor, Ranking
from sumlab.data.examples import Split
from sumlab.engine.layers import TransformerStack
from sumlab.engine.source_cache import MultiSourceCache, SourceAttention
from sumlab.engine.transformer import project_states, run_encoder
from sumlab.models.preprocessors.base import Source
from sumlab.models.preprocessors.wrapper import PreprocessorWrapper
from sumlab.models.summarizer import Summarizer
from sumlab.models.system import prefix_names
from sumlab.shards import LazySequence
from sumlab_baselines.extension import AuxiliaryAttention, ExtendedBackbone, ExtendedSummarizer
from sumlab_baselines.hidden_states import get_encoder_decoder, get_hidden_size

EXTRACTOR_KEY = "extractor"  # the extractor's directory name and tensor prefix


@dataclass(frozen=True)
class GuidedSource(Source):
    guidance: Source = field(kw_only=True)


@dataclass(frozen=True)
class GuidancePreprocessor(PreprocessorWrapper):
    extractor: Extractor
    max_sentences: int | None = None  # limits the count that the extractor's stopping rule selects

    def tokenize_sources(self, texts: Sequence[str]) -> list[Source]:
        return [*map(self._add_guidance, self.inner.tokenize_sources(texts), self.extractor.rank(texts), strict=True)]

    def tokenize_split(self, split: Split, cache: Path) -> Sequence[Source]:
        sources, rankings = self.inner.tokenize_split(split, cache), self.extractor.rank_split(split, cache)
        return LazySequence(len(split), lambda index: self._add_guidance(sources[index], rankings[index]))

    def get_settings(self) -> Any:
        selection = [self.extractor.compute_fingerprint(), self.extractor.extraction.model_dump(), self.max_sentences]
        return [selection, self.inner.get_settings()]

    def _add_guidance(self, source: Source, ranking: Ranking) -> GuidedSource:
        if self.max_sentences:
            ranking = ranking._replace(stop_count=min(ranking.stop_count, self.max_sentences))
        extract = ranking.extract(source.text, ranking.select(self.extractor.extraction))
        [guidance] = self.inner.tokenize_sources([extract])
        return GuidedSource(**vars(source), guidance=guidance)


class GSumBackbone(ExtendedBackbone):
    sublayer_index = 1  # between self-attention and source attention

    def __init__(self, model: Summarizer) -> None:
        transformer = get_encoder_decoder(model)
        attention: Any = transformer.cross_attentions[0]
        head_count = attention.output_projection.in_features // attention.head_dim
        sublayers = [
            AuxiliaryAttention(get_hidden_size(model), head_count, attention.head_dim)
            for _ in transformer.decoder.layers
        ]
        super().__init__(model, sublayers, guidance_layer=copy.deepcopy(transformer.encoder.layers[-1]))

    def build_transformer(self) -> Any:
        """Add `guidance_encoder`, which shares all of the encoder but its last layer."""
        transformer = super().build_transformer()
        encoder: Any = transformer.encoder
        layers = [*encoder.layers[:-1], self.extension.guidance_layer]
        transformer.guidance_encoder = TransformerStack(
            encoder.embedding, layers, encoder.final_norm, encoder.position_bias
        )
        return transformer

    def encode_sources(self, sources: Sequence[Any], attention: SourceAttention | None) -> MultiSourceCache:
        transformer: Any = self.get_transformer()
        options = self.get_options(transformer)
        source_cache = transformer.encode_sources(self.create_source_batch(sources, attention), options)
        guidance = self.create_source_batch([source.guidance for source in sources])
        hidden = run_encoder(transformer.guidance_encoder, guidance.tokens, guidance.packing, options)
        guidance_cache = project_states(self.extension.sublayers, hidden, guidance.packing, options)
        return MultiSourceCache(source_cache, [guidance_cache])


class GSum(ExtendedSummarizer):
    identifier = "sumlab_baselines.gsum"

    def __init__(self, model: Summarizer, extractor: Extractor) -> None:
        super().__init__(GuidancePreprocessor(model.preprocessor, extractor), GSumBackbone(model), model.decoding)
        self.extractor = extractor.requires_grad_(False)

    def get_named_weights(self) -> dict[str, nn.Parameter]:
        return super().get_named_weights() | prefix_names(EXTRACTOR_KEY, self.extractor.get_named_weights())

    def save(self, directory: str | Path) -> None:
        self.extractor.save(Path(directory) / EXTRACTOR_KEY)
        super().save(directory)
