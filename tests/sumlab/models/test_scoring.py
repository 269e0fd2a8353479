"""The engine's log-probabilities and gradients, compared with transformers'."""

import pytest
import torch

import sumlab
from sumlab.config.machine import MachineConfig
from sumlab.ops import vocabulary_head
from tests import tiny
from tests.backbones import (
    compute_gradients,
    create_label_groups,
    create_sources,
    create_token_model,
    flatten_gradients,
)
from tests.cuda_simulation import simulate_flash_attention


def compute_hf_log_probs(hf_model, source, labels):
    if not hf_model.config.is_encoder_decoder:
        return hf_model(torch.tensor([source.token_ids + labels[:-1]])).logits[0, -len(labels) :].log_softmax(-1)
    decoder_input_ids = torch.tensor([[hf_model.config.decoder_start_token_id, *labels[:-1]]])
    inputs = tiny.create_hf_inputs(hf_model, [source.token_ids])
    return hf_model(**inputs, decoder_input_ids=decoder_input_ids, use_cache=False).logits[0].log_softmax(-1)


def assert_equals_transformers(model, tolerance, sources=None, label_groups=None):
    sources, label_groups = sources or create_sources(), label_groups or create_label_groups()
    scores = model.score_labels(sources, label_groups)
    weights = torch.rand(scores.mask.shape, generator=torch.Generator().manual_seed(0), dtype=scores.log_probs.dtype)
    expected_loss, tolerances = 0, {"rtol": tolerance, "atol": tolerance}
    for document, (source, group) in enumerate(zip(sources, label_groups, strict=True)):
        assert scores.mask[document].sum(1).tolist()[: len(group)] == [*map(len, group)]
        for summary_index, labels in enumerate(group):
            log_probs = compute_hf_log_probs(model.backbone.hf_model, source, labels)
            index = (document, summary_index, slice(len(labels)))
            torch.testing.assert_close(scores.log_probs[index], log_probs[range(len(labels)), labels], **tolerances)
            targets = torch.full_like(log_probs, 0.1 / (log_probs.shape[1] - 1))
            targets[range(len(labels)), labels] = 0.9
            expected_loss -= ((targets * log_probs).sum(1) * weights[index]).sum()
    gradients = compute_gradients((scores.smoothed_losses(0.1) * weights).sum(), model)
    torch.testing.assert_close(gradients, compute_gradients(expected_loss, model), **tolerances)


@pytest.mark.parametrize("kind", tiny.ENGINE_KINDS)
@pytest.mark.parametrize(("seed", "max_padded_length"), [(0, 0), (1, 64)], ids=["per sequence", "padded"])
def test_batch_equals_transformers_in_float64(monkeypatch, kind, seed, max_padded_length):
    for module in ("self_attention", "source_cache"):
        monkeypatch.setattr(f"sumlab.engine.{module}.MAX_PADDED_CPU_LENGTH", max_padded_length)
    tolerance = (
        1e-10 if kind in ("bart", "pegasus", "mbart", "gpt2") else 5e-5
    )  # RMS norms compute in float32 for every dtype
    model = create_token_model(tiny.create_hf_model(kind, seed))
    assert_equals_transformers(model, tolerance, create_sources(seed=seed), create_label_groups(seed))


@pytest.mark.parametrize("kind", ["bart", "t5", "gpt2", "llama"])
@pytest.mark.parametrize("candidate_chunk", [None, 2])
def test_packed_route_equals_transformers(kind, candidate_chunk):
    with simulate_flash_attention():
        assert_equals_transformers(
            create_token_model(tiny.create_hf_model(kind), candidate_chunk=candidate_chunk), 5e-5
        )


@pytest.mark.parametrize("kind", tiny.GENERIC_KINDS)
@pytest.mark.parametrize("candidate_chunk", [None, 2])
def test_generic_backbone_equals_transformers(kind, candidate_chunk):
    assert_equals_transformers(create_token_model(tiny.create_hf_model(kind), candidate_chunk=candidate_chunk), 2e-4)


@pytest.mark.parametrize("kind", ["gpt2", "llama"])
def test_prompt_of_one_token_equals_transformers(kind):
    assert_equals_transformers(create_token_model(tiny.create_hf_model(kind)), 5e-5, create_sources(max_length=1))


@pytest.mark.parametrize("kind", ["bart", "gpt2"])
@pytest.mark.parametrize(("candidate_chunk", "checkpoint_activations"), [(2, False), (None, True), (1, True)])
def test_memory_settings_preserve_the_gradient(monkeypatch, kind, candidate_chunk, checkpoint_activations):
    monkeypatch.setattr(vocabulary_head, "LOGITS_PER_TOKEN", tiny.VOCABULARY)
    settings = {"candidate_chunk": candidate_chunk, "checkpoint_activations": checkpoint_activations}
    assert_equals_transformers(create_token_model(tiny.create_hf_model(kind), train_tokens=3, **settings), 1e-10)


@pytest.mark.parametrize("kind", [*tiny.KINDS, "gpt2", "qwen3"])
@pytest.mark.parametrize("checkpoint_activations", [False, True])
def test_onednn_route_equals_transformers_in_float32(kind, checkpoint_activations):
    model = create_token_model(
        tiny.create_hf_model(kind, seed=7).float(), checkpoint_activations=checkpoint_activations
    )
    assert_equals_transformers(model, 1e-3)


@pytest.mark.parametrize("kind", ["bart", "llama"])
def test_checkpointed_layers_replay_their_dropout(kind):
    results = []
    for checkpoint_activations in (False, True):
        model = create_token_model(
            tiny.create_hf_model(kind), 0.3, checkpoint_activations=checkpoint_activations
        ).train()
        torch.manual_seed(0)
        scores = model.score_labels(create_sources(), create_label_groups())
        results.append(compute_gradients(scores.log_probs.sum(), model))
    torch.testing.assert_close(*results)


@pytest.mark.parametrize("name", ["facebook/bart-base", "HuggingFaceTB/SmolLM2-135M-Instruct"])
def test_pretrained_model_equals_transformers_in_float32(name):
    model = sumlab.load(name, device="cpu")
    texts = ["NASA delayed the launch by a week because of storms over Florida.", "Lunch is at noon."]
    sources, summaries = (
        model.preprocessor.tokenize_sources(texts),
        [["NASA delays launch", "NASA delays it"], ["Lunch"]],
    )
    label_groups = [*map(model.preprocessor.tokenize_summaries, sources, summaries, strict=True)]
    assert_equals_transformers(model, 2e-3, sources, label_groups)


@pytest.mark.parametrize("kind", ["bart", "qwen3"])
def test_bfloat16_scores_are_float32_and_close_to_the_exact_scores(kind):
    model, inputs = create_token_model(tiny.create_hf_model(kind).float()), (create_sources(), create_label_groups())
    expected = model.score_labels(*inputs).log_probs
    with model.move_to_device(MachineConfig(device="cpu", precision="bfloat16")).autocast():
        actual = model.score_labels(*inputs).log_probs
    assert actual.dtype == torch.float32
    assert 0 < (actual - expected).abs().max() < 0.3
    gradients = (flatten_gradients(compute_gradients(scores.sum(), model)) for scores in (actual, expected))
    assert torch.cosine_similarity(*gradients, dim=0) > 0.98
