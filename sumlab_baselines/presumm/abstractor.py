"""BertSumAbs: the BERT encoder under a new decoder, which runs on the engine."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, cast

import torch
import transformers
from torch import nn

from sentmask.storage import save_weights
from sumlab.config.decoding import DecodingConfig
from sumlab.config.stage import StageConfig
from sumlab.engine.source_cache import SourceAttention, SourceCache
from sumlab.engine.transformer import EncoderDecoder, project_states
from sumlab.models.backbones.engine import EngineBackbone
from sumlab.models.preprocessors.base import Source
from sumlab.train.likelihood import LikelihoodObjective
from sumlab.train.schedule import RateSchedule, learning_rate
from sumlab_baselines.encoders import ENCODER_KEY
from sumlab_baselines.presumm.config import PreSummConfig, TwoRateConfig
from sumlab_baselines.presumm.encoder import DECODER_POSITIONS, DocumentEncoder


def create_decoder(encoder: DocumentEncoder, settings: PreSummConfig) -> Any:
    """Return a PEGASUS model without encoder layers, whose embeddings are a copy of BERT's.

    Its decoder is PreSumm's: pre-norm layers, sinusoidal positions, scaled embeddings and a tied output.
    """
    embeddings, preprocessor = encoder.bert.hf_model.get_input_embeddings().weight, encoder.preprocessor
    hf_config = transformers.PegasusConfig(
        vocab_size=len(embeddings),
        d_model=encoder.width,
        encoder_layers=0,
        decoder_layers=settings.decoder_layers,
        decoder_attention_heads=settings.heads,
        decoder_ffn_dim=settings.feed_forward,
        max_position_embeddings=DECODER_POSITIONS,
        scale_embedding=True,
        init_std=encoder.bert.hf_model.config.initializer_range,
        pad_token_id=encoder.bert.hf_tokenizer.pad_token_id,
        **dict.fromkeys(["eos_token_id", "forced_eos_token_id", "decoder_start_token_id"], preprocessor.sep_id),
        **dict.fromkeys(["dropout", "attention_dropout", "activation_dropout"], settings.decoder_dropout),
    )
    hf_model = transformers.PegasusForConditionalGeneration(hf_config)
    hf_model.generation_config.forced_bos_token_id = preprocessor.cls_id
    hf_model.model.encoder.layer_norm.requires_grad_(False)  # unused
    with torch.no_grad():
        hf_model.get_input_embeddings().weight.copy_(embeddings)
    return hf_model


class BertSumAbsBackbone(EngineBackbone):
    def __init__(self, encoder: DocumentEncoder, settings: PreSummConfig) -> None:
        super().__init__(create_decoder(encoder, settings), encoder.preprocessor.config)
        self.encoder, self.settings = encoder, settings

    def encode_sources(self, sources: Sequence[Source], attention: SourceAttention | None) -> SourceCache:
        tokens, packing, *_ = self.create_source_batch(sources)
        transformer = cast(EncoderDecoder, self.get_transformer())
        states = self.encoder(tokens, packing)
        return project_states(transformer.cross_attentions, states, packing, self.get_options(transformer))

    def get_decoder_weights(self) -> dict[str, nn.Parameter]:
        return super().get_named_weights()

    def get_named_weights(self) -> dict[str, nn.Parameter]:
        return dict(self.encoder.bert.hf_model.named_parameters(ENCODER_KEY)) | self.get_decoder_weights()

    def get_settings(self) -> dict[str, Any]:
        return super().get_settings() | {"encoder": self.encoder.bert.get_settings()}

    def save(self, directory: Path, decoding: DecodingConfig) -> dict[str, Any]:
        self.encoder.bert.save(directory)
        save_weights(directory, self.get_decoder_weights())
        return {
            "method": "sumlab_baselines.presumm",
            "kind": "abstractor",
            "presumm": self.settings.model_dump(exclude={"encoder"}),  # `encoder` may be a local path
            "decoding": decoding.model_dump(),
        }


class TwoRateObjective(LikelihoodObjective):
    config: TwoRateConfig

    def get_rate_schedules(self, stage: StageConfig) -> dict[str, RateSchedule]:
        encoder_stage = stage.model_copy(update={"lr": self.config.encoder_lr, "warmup": self.config.encoder_warmup})
        return super().get_rate_schedules(stage) | {f"{ENCODER_KEY}.": partial(learning_rate, encoder_stage)}
