"""Greedy, beam and diverse beam search, compared with transformers'."""

import random

import pytest

from sumlab.base.files import read_jsonl
from sumlab.config.decoding import DecodingConfig
from sumlab.models.preprocessors.base import Source
from tests import tiny
from tests.backbones import create_token_model, search_token_ids
from tests.record_diverse_search import RECORD


@pytest.mark.parametrize(
    ("kind", "seed"), [(kind, seed) for kind in tiny.CONFIGS for seed in range(8 if kind in tiny.KINDS else 3)]
)
def test_greedy_and_beam_search_equal_transformers(kind, seed):
    choose = random.Random(f"{kind}{seed}").choice
    beams, ngram_size = [1, 2, 4, 7][seed % 4], choose([0, 1, 2, 3])
    options = {
        "min_length": choose([0, 5, 12]),
        "max_length": choose([12, 30]),
        "length_penalty": choose([0.0, 0.6, 1.0, 2.0]),
        "early_stopping": choose([True, False]),
    }
    hf_model, rows = tiny.create_hf_model(kind, seed), tiny.draw_token_ids(5, 1, 25, seed)
    if not hf_model.config.is_encoder_decoder:
        ngram_size = 0  # transformers would also block the prompt's n-grams
    expected = tiny.search_with_transformers(
        hf_model, rows, num_beams=beams, num_return_sequences=beams, no_repeat_ngram_size=ngram_size, **options
    )
    model, sources = create_token_model(hf_model), [Source("", row) for row in rows]
    assert search_token_ids(model, sources, beams=beams, no_repeat_ngram=ngram_size, **options) == expected


@pytest.mark.parametrize("case", read_jsonl(RECORD), ids=lambda case: f"{case['kind']}-{case['seed']}")
def test_diverse_search_equals_transformers_4_46_3(case):
    model = create_token_model(tiny.create_hf_model(case["kind"], case["seed"]))
    sources = [Source("", row) for row in tiny.draw_token_ids(4, 2, 20, case["seed"])]
    decoding = case["decoding"] | {"beams": case["groups"] * case["decoding"]["beams"], "beam_groups": case["groups"]}
    assert search_token_ids(model, sources, diversity_penalty=case["penalty"], **decoding) == case["found"]


def test_record_has_every_case():
    assert len(read_jsonl(RECORD)) == 20


@pytest.mark.parametrize("do_sample", [False, True])
def test_length_offset_gives_gnmt_scores(small_model, do_sample):
    decoding = DecodingConfig(max_length=10, length_penalty=0.95, length_offset=5, do_sample=do_sample)
    sources = small_model.preprocessor.tokenize_sources(["A short source."])
    [candidates] = small_model.generate(sources, [0], decoding)
    [log_probs] = small_model.generate(sources, [0], decoding.model_copy(update={"length_penalty": 0}))
    sums = {tuple(candidate.token_ids): candidate.score for candidate in log_probs}
    best = candidates[0]
    assert best.score == pytest.approx(sums[tuple(best.token_ids)] / ((5 + len(best.token_ids)) / 6) ** 0.95)
