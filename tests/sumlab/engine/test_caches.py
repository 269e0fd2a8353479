"""The backbone's layers and packed weights are reused, and never stale."""

import copy
import pickle
from functools import partial
from unittest import mock

import pytest
import torch

from sentmask.attention import mixed_attention_outputs
from sumlab.engine.source_cache import PaddedSourceCache, SplitSourceCache
from sumlab.models.preprocessors.base import Source
from sumlab.ops import linear
from sumlab.ops.packing import Packing
from tests import tiny
from tests.backbones import compute_gradients, create_label_groups, create_sources, create_token_model, search_token_ids


def create_model(kind="bart"):
    return create_token_model(tiny.create_hf_model(kind).float())


def create_selected_sources():
    """Return four sources. The first has no selected token, and the others have different selections."""
    return [
        Source("", source.token_ids, selected=[position % 4 < index for position in range(len(source.token_ids))])
        for index, source in enumerate(create_sources(4, seed=1))
    ]


def decode(model):
    return search_token_ids(model, create_sources(), beams=2, max_length=8, min_length=8)


def step_fused_adam(model):
    for weight in model.parameters():
        weight.grad = torch.randn_like(weight)
    torch.optim.Adam(model.parameters(), 0.3, fused=True).step()


def swap_data(model):
    for weight in model.parameters():
        weight.data = torch.randn_like(weight)


def write_through_data(model):
    for weight in model.parameters():
        weight.data.copy_(torch.randn_like(weight))


def load_state_dict(model):
    model.backbone.hf_model.load_state_dict(tiny.create_hf_model("bart", seed=1).float().state_dict(), assign=True)


def replace_module(model):
    model.backbone.hf_model.model.decoder.layers[1].fc2 = torch.nn.Linear(24, 16)


def register_hook(model):
    model.backbone.hf_model.model.decoder.layers[1].fc2.register_forward_hook(lambda module, inputs, output: -output)


def convert_dtype(model):
    write_through_data(model.double())
    model.float()


@pytest.mark.parametrize("initial_dtype", [torch.float32, torch.float16])
@pytest.mark.parametrize(
    "update",
    [step_fused_adam, swap_data, write_through_data, load_state_dict, replace_module, register_hook, convert_dtype],
)
@mock.patch.object(linear, "USES_BEFORE_PACKING", 0)
def test_search_after_an_update_equals_transformers(update, initial_dtype):
    torch.manual_seed(0)
    model = create_model().to(initial_dtype).float()
    before_update = decode(model)
    update(model)
    options = {"num_beams": 2, "num_return_sequences": 2, "min_length": 8, "max_length": 8, "no_repeat_ngram_size": 3}
    expected = tiny.search_with_transformers(
        model.backbone.hf_model, [source.token_ids for source in create_sources()], **options
    )
    assert decode(model) == expected != before_update


@pytest.mark.parametrize("kind", ["bart", "t5"])
@pytest.mark.parametrize("copy_model", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
def test_copy_is_independent_of_the_original(kind, copy_model):
    model = create_model(kind)
    expected, copied_model = decode(model), copy_model(model)
    swap_data(model)
    assert decode(copied_model) == expected != decode(model)


def test_layers_and_packed_weights_are_reused_until_a_gradient_is_needed():
    model = create_model()
    transformer = model.backbone.get_transformer()
    decode(model)
    with mock.patch.object(linear, "_pack_weight") as pack_weight:
        decode(model)
    pack_weight.assert_not_called()
    assert model.backbone.packed_weights.entries
    model.score_labels(create_sources(), create_label_groups())
    assert not model.backbone.packed_weights.entries
    assert model.backbone.get_transformer() is transformer


@pytest.mark.parametrize("kind", ["bart", "t5"])
@pytest.mark.parametrize("attention", [None, partial(mixed_attention_outputs, epsilon=0.3)], ids=["plain", "mixed"])
def test_split_source_cache_equals_the_padded_one_with_finished_and_removed_documents(monkeypatch, kind, attention):
    model, log_probs = create_model(kind), {}
    for max_padded_length in (0, 64):
        monkeypatch.setattr("sumlab.engine.source_cache.MAX_PADDED_CPU_LENGTH", max_padded_length)
        with model.inference_mode():
            encoded = model.backbone.encode_sources(create_selected_sources(), attention)
            state = model.backbone.create_decoder_state(encoded, 2, 1)
            state.select_documents(torch.tensor([0, 2, 3]))
            tokens, is_active = torch.arange(6).view(3, 2), torch.tensor([[True, False], [False, False], [True, True]])
            log_probs[type(encoded)] = state.decode_step(tokens, torch.zeros_like(tokens), Packing.from_mask(is_active))
    torch.testing.assert_close(log_probs[SplitSourceCache], log_probs[PaddedSourceCache], atol=1e-4, rtol=0)


def test_split_source_cache_and_padded_cache_have_equal_gradients_under_mixed_attention(monkeypatch):
    model, gradients = create_token_model(tiny.create_hf_model("bart")), []
    model.source_attention = partial(mixed_attention_outputs, epsilon=0.3)
    for max_padded_length in (0, 64):
        monkeypatch.setattr("sumlab.engine.source_cache.MAX_PADDED_CPU_LENGTH", max_padded_length)
        scores = model.score_labels(create_selected_sources()[:3], create_label_groups())
        gradients.append(compute_gradients(scores.log_probs.sum(), model))
    torch.testing.assert_close(*gradients)


def test_modules_are_registered_once():
    backbone = create_model().backbone
    assert list(backbone.state_dict()) == list(backbone.hf_model.state_dict(prefix="hf_model."))
