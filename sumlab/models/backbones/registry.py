"""Selects the backbone for a transformers model."""

from typing import Any

from sumlab.engine.architectures import ARCHITECTURES
from sumlab.models.backbones.engine import EngineBackbone
from sumlab.models.backbones.generic import GenericDecoderOnlyBackbone, GenericSeq2SeqBackbone
from sumlab.models.backbones.pretrained import PretrainedBackbone

BACKBONES: dict[str, type[PretrainedBackbone[Any]]] = dict.fromkeys(ARCHITECTURES, EngineBackbone)
# These recompute their frequencies from the longest position in each call, which a cached prompt cannot follow.
DYNAMIC_ROPE_TYPES = {"dynamic", "longrope"}


def select_backbone_class(hf_config: Any) -> type[PretrainedBackbone[Any]]:
    rope_type = (getattr(hf_config, "rope_parameters", None) or {}).get("rope_type")
    if hf_config.model_type in BACKBONES and rope_type not in DYNAMIC_ROPE_TYPES:
        return BACKBONES[hf_config.model_type]
    return GenericSeq2SeqBackbone if hf_config.is_encoder_decoder else GenericDecoderOnlyBackbone
