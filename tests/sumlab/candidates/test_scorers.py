import math

import numpy as np
import pytest

import sumlab
from sumlab.base.errors import UserError
from sumlab.base.files import write_jsonl
from sumlab.candidates.debiasing import debias_qualities
from sumlab.candidates.files import read_candidates
from sumlab.candidates.mbr import apply_mbr
from sumlab.candidates.scorers import WeightedScorer
from sumlab.config.decoding import MbrConfig
from sumlab.metrics.rouge import rouge
from sumlab.models.generation import derive_document_seeds
from sumlab.models.preprocessors.base import Source

MODULE = __name__


def count_characters(model, sources, references, candidates):
    return [*map(len, candidates)]


def count_references(predictions, references, sources):
    return [10 * len(group) for group in references]


def return_nan(model, sources, references, candidates):
    return [math.nan] * len(candidates)


def test_scorers_metrics_and_plugins_sum_by_weight():
    scorer = WeightedScorer({"rouge1": 2, f"{MODULE}:count_characters": 0.1, f"{MODULE}:count_references": -1})
    values = scorer(None, ["s"] * 3, ["red fox"] * 3, ["red fox", "red owl", "red fox"])
    assert values == pytest.approx([2 + 0.7 - 10, 1 + 0.7 - 10, 2 + 0.7 - 10])


@pytest.mark.parametrize(
    ("names", "message"),
    [("two_ways", "did you mean 'two_way'"), ({}, "at least one"), (f"{MODULE}:return_nan", "1 finite numbers")],
)
def test_an_invalid_scorer_is_named(names, message):
    with pytest.raises(UserError, match=message):
        WeightedScorer(names)(None, ["s"], ["r"], ["c"])


@pytest.mark.parametrize("seed", range(3))
def test_debiasing_removes_length_and_keeps_the_rest(seed):
    generator = np.random.default_rng(seed)
    merits, log_ratios = generator.normal(size=(2, 200, 6))
    qualities = merits + 3 * log_ratios + generator.normal(size=(200, 1))
    debiased = np.array(debias_qualities(qualities, np.exp(log_ratios), 0))
    assert (debiased * log_ratios).mean() == pytest.approx(0, abs=1e-9)
    assert np.corrcoef(debiased.ravel(), (merits - merits.mean(1, keepdims=True)).ravel())[0, 1] > 0.99


def test_debiasing_rewards_the_references_length():
    [values] = debias_qualities([[1, 2, 3]], [[0.5, 1, 2]], 0.3)
    assert values == pytest.approx([-0.3 / 2**0.5, 0.3 * 2**0.5, -0.3 / 2**0.5])


def test_mbr_counts_duplicates_as_pseudo_references(small_model):
    candidates = ["red fox"] * 3 + ["blue owl", "blue owl sings", "owl sings"]
    [risks] = apply_mbr(small_model, MbrConfig(utility="rouge1")).score_candidates([Source("a", [0])], [candidates])
    assert (risks[0], risks[4]) == pytest.approx((0.5, 0.4333), abs=1e-4)


def test_mbr_selects_the_consensus_sample_and_survives_an_export(small_model, sample, tmp_path):
    texts, config = [example.source for example in sample[:2]], MbrConfig(utility="rouge1")
    model = apply_mbr(small_model, config)
    sources = small_model.preprocessor.tokenize_sources(texts)
    seeds = derive_document_seeds(0, texts)
    groups = small_model.generate(sources, seeds, config.candidates.apply_to(small_model.decoding))
    expected = [
        max(
            group, key=lambda candidate: round(sum(rouge(candidate.text, [other.text])["rouge1"] for other in group), 6)
        ).text
        for group in groups
    ]
    assert model.summarize(texts) == expected != small_model.summarize(texts)
    assert [row["prediction"] for row in model.predict(sample[:2], tmp_path / "cache")] == expected
    model.save(tmp_path / "model")
    assert sumlab.load(tmp_path / "model").summarize(texts) == expected
    assert sumlab.load(tmp_path / "model", mbr=False).summarize(texts) == small_model.summarize(texts)


def test_a_candidate_file_is_matched_by_source_or_by_id(sample, tmp_path):
    path = tmp_path / "candidates.jsonl"
    write_jsonl(
        path, [{"id": "0", "source": sample[index].source, "candidates": [str(index), "x"]} for index in (1, 0)]
    )
    assert read_candidates(path, sample[:2]) == [["0", "x"], ["1", "x"]]
    write_jsonl(path, [{"id": index, "candidates": [str(index)]} for index in (1, 0)])
    assert read_candidates(path, sample[:2]) == [["0"], ["1"]]
    with pytest.raises(UserError, match="1 of 3 training examples, such as id '2'"):
        read_candidates(path, sample[:3])
