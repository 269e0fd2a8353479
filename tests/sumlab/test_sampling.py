import math
from collections import Counter

import pytest
import torch
from transformers import LogitsProcessorList, TemperatureLogitsWarper, TopKLogitsWarper, TopPLogitsWarper

import sumlab
from sumlab.config.decoding import DecodingConfig
from sumlab.config.machine import MachineConfig
from sumlab.decoding.state import SpecialTokens
from sumlab.models.generation import derive_document_seeds
from sumlab.models.preprocessors.base import Source
from sumlab.search import search
from tests import tiny

CPU = torch.device("cpu")


class ConstantLogits:
    def __init__(self, logits):
        self.log_probs = logits.log_softmax(0)

    def decode_step(self, tokens, parent_indices, packing):
        return self.log_probs.repeat(len(packing.pack(tokens)), 1)

    def select_documents(self, indices):
        pass


def sample_from(logits, count, eos_ids=(-2,), max_length=2, **options):
    decoding = DecodingConfig(do_sample=True, beams=100, max_length=max_length, no_repeat_ngram=0, **options)
    results = search(ConstantLogits(logits), range(count // 100), SpecialTokens(0, eos_ids, 0), decoding, CPU)
    return [hypothesis for hypotheses in results for hypothesis in hypotheses]


@pytest.mark.parametrize(
    ("temperature", "top_k", "top_p"), [(1, 0, 1), (0.5, 0, 1), (2, 4, 1), (1, 0, 0.8), (1.5, 5, 0.7)]
)
def test_frequencies_follow_the_distribution_of_transformers(temperature, top_k, top_p):
    logits = torch.tensor([0.3, 2.0, -1.0, 1.2, 0.0, -torch.inf, 0.9, -0.4])
    warpers = [TemperatureLogitsWarper(float(temperature)), TopKLogitsWarper(top_k or 8), TopPLogitsWarper(top_p)]
    expected = LogitsProcessorList(warpers)(None, logits[None])[0].softmax(0)
    samples = sample_from(logits, 10_000, temperature=temperature, top_k=top_k, top_p=top_p)
    frequencies = torch.tensor([token_ids[0] for token_ids, _ in samples]).bincount(minlength=8) / len(samples)
    torch.testing.assert_close(frequencies, expected, atol=0.015, rtol=0)
    assert ((frequencies > 0) == (expected > 0)).all()


def test_the_temperature_applies_in_the_sampler():
    scores = {token_ids[0]: score for token_ids, score in sample_from(torch.tensor([2.0, 0]), 100, temperature=0.5)}
    assert scores[0] == pytest.approx(-0.0181, abs=1e-4)


def test_every_eos_id_ends_a_sample():
    samples = sample_from(torch.zeros(4), 2000, eos_ids=(2, 3), max_length=40)
    assert all(token_ids[-1] >= 2 and max(token_ids[:-1], default=0) < 2 for token_ids, _ in samples)
    assert Counter(len(token_ids) for token_ids, _ in samples)[1] == pytest.approx(1000, abs=70)


@pytest.mark.parametrize("kind", ["bart", "t5"])
def test_the_policy_scores_samples_as_the_sampler_did(wrap_hf_model, kind):
    hf_model = tiny.create_hf_model(kind)
    hf_model.generation_config.update(forced_bos_token_id=None, forced_eos_token_id=None)
    model, sources = wrap_hf_model(hf_model), [Source("a", row) for row in tiny.draw_token_ids(4, 2, 20, 0)]
    decoding = DecodingConfig(
        do_sample=True, temperature=0.5, beams=5, max_length=20, no_repeat_ngram=0, length_penalty=0
    )
    groups = model.generate(sources, range(4), decoding)
    scores = model.score_labels(sources, [[candidate.token_ids for candidate in group] for group in groups], 0.5)
    expected = torch.tensor([[candidate.score for candidate in group] for group in groups], dtype=torch.float64)
    torch.testing.assert_close(scores.log_probs.sum(2), expected, atol=1e-4, rtol=0)


def test_samples_do_not_depend_on_the_batch_or_the_device_route(small_model, sample, monkeypatch):
    texts, options = [example.source for example in sample[:5]], {"count": 6, "do_sample": True, "max_length": 30}
    small_model.backbone.hf_model.final_logits_bias[0, 2] = 4  # so that samples end at many lengths
    expected = [small_model.candidates([text], **options)[0] for text in texts]
    assert small_model.candidates(texts[::-1], **options) == expected[::-1]
    assert small_model.candidates(texts, **options, seed=1) != expected
    monkeypatch.setattr("sumlab.search.is_host_sync_free", lambda device: False)
    assert (
        small_model.move_to_device(MachineConfig(device="cpu", search_tokens=900)).candidates(texts, **options)
        == expected
    )


def test_a_repeated_source_gets_other_samples():
    first, other, repeat = derive_document_seeds(0, ["a", "b", "a"])
    assert len({first, other, repeat}) == 3
    assert derive_document_seeds(0, ["b", "a", "a"]) == [other, first, repeat]


def test_a_checkpoints_sampling_settings_do_not_apply(small_model, tmp_path):
    hf_model = small_model.backbone.hf_model
    torch.nn.init.zeros_(hf_model.lm_head.weight)
    hf_model.final_logits_bias[0, :300] = -math.inf
    small_model.save(tmp_path)
    hf_model.generation_config.update(do_sample=True, top_k=1, repetition_penalty=5.0, forced_bos_token_id=None)
    hf_model.generation_config.save_pretrained(tmp_path)
    decoding = sumlab.load(tmp_path).decoding.model_copy(update={"do_sample": True, "beams": 150})
    [group] = sumlab.load(tmp_path).generate([Source("a", [0, 2])], [0], decoding)
    assert {token_id for candidate in group for token_id in candidate.token_ids[:-1]} == set(range(300, 400))
