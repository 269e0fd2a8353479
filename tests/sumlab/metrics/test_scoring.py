import json
import math
import subprocess
import sys

import pytest

from sumlab.base.errors import UserError
from sumlab.metrics import evaluate
from sumlab.metrics.bootstrap import paired_p_value

LEXICAL_METRICS = ["rouge", "bleu", "novelty", "length"]


def test_corpus_score_is_the_mean_including_empty_predictions():
    result = evaluate(["a b", "a x", "", " <n>"], [["a b"]] * 4, metrics=["rouge", "length"])
    assert result.examples["rouge1"] == [100, 50, 0, 0]
    assert (result.metrics["rouge1"], result.metrics["length"]) == (37.5, 1)
    assert (result.count, result.empty) == (4, 2)


def test_degenerate_rows_give_finite_scores():
    predictions = ["a b", "a b", "a b", "a b", "\ufffd\x00 </s> 猫" * 50]
    result = evaluate(predictions, [["", "a b"], [""], [], ["😀"], ["c"]], sources=[""] * 5, metrics=LEXICAL_METRICS)
    assert result.examples["rouge1"] == [100, 0, 0, 0, 0]
    assert result.empty_references == 2
    json.dumps(result.to_json(), allow_nan=False)


def test_known_novel_ngram_values():
    result = evaluate(["The cat sat down.", "A dog"], [["x"]] * 2, sources=["the cat sat up"] * 2, metrics=["novelty"])
    assert result.metrics == pytest.approx({"novel1": 62.5, "novel2": 200 / 3, "novel3": 50, "novel4": 100})
    assert math.isnan(result.examples["novel3"][1])
    assert result.examples_to_json()["novel3"] == [50, None]
    assert "novel4 is undefined for 1 of the examples" in str(result)


def test_seed_affects_only_the_intervals(create_text):
    texts = [create_text() for _ in range(30)], [[create_text()] for _ in range(30)]
    first, repeated, reseeded = evaluate(*texts), evaluate(*texts), evaluate(*texts, seed=1)
    assert json.dumps(first.to_json()) == json.dumps(repeated.to_json())
    assert first.metrics == reseeded.metrics
    assert first.intervals != reseeded.intervals
    assert first.signature != reseeded.signature


def test_baseline_scores_equal_a_separate_evaluation(create_text):
    predictions, baseline, sources = ([create_text() for _ in range(30)] for _ in range(3))
    options = {"references": [[create_text()] for _ in range(30)], "sources": sources, "metrics": LEXICAL_METRICS}
    paired = evaluate(predictions, baseline=baseline, **options)
    system, other = evaluate(predictions, **options), evaluate(baseline, **options)
    assert (paired.metrics, paired.intervals, paired.baseline) == (system.metrics, system.intervals, other.metrics)
    assert paired.p_values.keys() == paired.metrics.keys()
    assert paired.p_values["rouge1"] == paired_p_value(system.examples["rouge1"], other.examples["rouge1"])


def test_text_format():
    result = evaluate(["a b"] * 20, [["a b"]] * 20, metrics=["length"], baseline=["a"] * 20)
    assert str(result).splitlines() == [
        "metric  score  95% interval  baseline  difference      p",
        "length   2.00  [2.00, 2.00]      1.00       +1.00  0.001",
        "",
        "examples: 20",
        "signature: length:words bootstrap:1000|seed:0",
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"references": [["a"]] * 3}, "2 predictions but 3 references"),
        ({"baseline": ["a"]}, "2 predictions but 1 baseline"),
        ({"sources": ["a"]}, "2 predictions but 1 sources"),
        ({"references": ["a cat", "a dog"]}, "references of example 1 must be a list"),
        ({"predictions": ["a", None]}, "list of strings"),
        ({"predictions": "ab"}, "not one string"),
        ({"predictions": [], "references": []}, "no predictions"),
        ({"metrics": ["blue"]}, "did you mean 'bleu'"),
        ({"metrics": "rouge"}, "must be a list"),
        ({"metrics": ["novelty"]}, "requires sources"),
        ({"metrics": ["rouge", "rouge-score"]}, "choose one"),
    ],
)
def test_invalid_arguments_raise(arguments, message):
    with pytest.raises(UserError, match=message):
        evaluate(**{"predictions": ["a", "b"], "references": [["a"], ["b"]], **arguments})


def test_lexical_metrics_need_no_torch_no_nltk_and_no_network():
    script = f"""
import sys

def forbid_network(event, arguments):
    assert event not in ("socket.connect", "socket.getaddrinfo")

sys.addaudithook(forbid_network)
from sumlab.metrics import evaluate
from sumlab.metrics.registry import list_columns
assert "bertscore" in list_columns()
assert "numpy" not in sys.modules
texts = ["The cats sat. A dog ran."]
evaluate(texts, [texts], sources=texts, metrics={LEXICAL_METRICS})
assert not {{"torch", "nltk"}} & set(sys.modules)

import nltk
nltk.data.path.clear()
evaluate(texts, [texts], metrics=["rouge-score"])
"""
    subprocess.run([sys.executable, "-c", script], check=True)
