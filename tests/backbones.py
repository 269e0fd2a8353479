"""Helpers for tests that give token ids directly to a backbone."""

import torch

from sumlab.config.decoding import DecodingConfig
from sumlab.config.machine import MachineConfig
from sumlab.config.model import ModelConfig
from sumlab.models.backbones.registry import select_backbone_class
from sumlab.models.preprocessors.base import Source
from sumlab.models.summarizer import Summarizer
from sumlab.search import search
from tests import tiny


def create_token_model(hf_model, dropout=None, **machine):
    """Return a `Summarizer` without a preprocessor, in eval mode and by default on the CPU."""
    backbone = select_backbone_class(hf_model.config)(hf_model, ModelConfig(dropout=dropout))
    return (
        Summarizer(None, backbone, DecodingConfig()).move_to_device(MachineConfig(**{"device": "cpu"} | machine)).eval()
    )


def create_sources(count=3, max_length=30, seed=0):
    return [Source("", token_ids) for token_ids in tiny.draw_token_ids(count, 1, max_length, seed)]


def create_label_groups(seed=0):
    """Return the summaries of three documents, with shared prefixes, a duplicate and unequal counts."""
    first, second, third, fourth = tiny.draw_token_ids(4, 2, 9, seed)
    return [[first, first[:2] + second, first, first[:1], third], [fourth], [second, second + third, [5]]]


def compute_gradients(loss, model):
    model.zero_grad()
    loss.backward()
    return {name: weight.grad.clone() for name, weight in model.named_parameters() if weight.grad is not None}


def flatten_gradients(gradients):
    return torch.cat([gradient.flatten() for gradient in gradients.values()])


def search_token_ids(model, sources, **decoding):
    decoding, backbone = DecodingConfig(**decoding), model.backbone
    with model.inference_mode():
        encoded = backbone.encode_sources(sources, model.source_attention)
        state = backbone.create_decoder_state(encoded, decoding.beams, decoding.max_length - 1)
        results = search(state, range(len(sources)), backbone.special_tokens, decoding, model.device)
    return [[hypothesis.token_ids for hypothesis in hypotheses] for hypotheses in results]
