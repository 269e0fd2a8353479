import sys
from itertools import product

import pytest

from sumlab.base.errors import UserError
from sumlab.metrics import Evaluation, evaluate, rouge, score_examples
from sumlab.metrics.registry import METRICS, check_metrics, find_column, get_metric

PLUGIN_SOURCE = """
from sumlab.metrics import Column, MetricResult

def count_characters(predictions, references, sources):
    return [len(prediction) for prediction in predictions]

def compute_ratio(predictions, references, sources):
    return [len(prediction) / len(source) for prediction, source in zip(predictions, sources)]

class Capitals:
    columns = {"count": Column("Capitals", higher_is_better=False), "length": Column("Characters")}
    requires_sources = False

    def compute_scores(self, inputs):
        counts = [sum(map(str.isupper, text)) for text in inputs.predictions]
        return MetricResult("capitals", {"count": counts, "length": list(map(len, inputs.predictions))})

capitals = Capitals()
constant = 3
too_short = lambda *texts: [1.0]
scalar = lambda *texts: 1.0
infinite = lambda *texts: [1.0, float("inf")]
"""


@pytest.fixture
def plugin_module(tmp_path, monkeypatch):
    (tmp_path / "custom_metrics.py").write_text(PLUGIN_SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    yield
    sys.modules.pop("custom_metrics", None)


def test_find_column_resolves_column_and_metric_names():
    assert find_column("rouge2")[:2] == ("rouge", "rouge2")
    assert find_column("rouge") == find_column("rouge_mean")
    assert find_column("rouge").stored_names == ("rouge1", "rouge2", "rougeLsum")
    assert find_column("bertscore").column.is_neural
    assert not find_column("bleu2").column.is_example_mean
    with pytest.raises(UserError, match="did you mean 'novel1'"):
        find_column("nowel1")


@pytest.mark.parametrize("name", [name for name in METRICS if not find_column(name).column.is_neural])
def test_score_examples_equals_evaluate(name, create_text):
    predictions, references, sources = ([create_text(2) for _ in range(8)] for _ in range(3))
    examples = evaluate(predictions, [[text] for text in references], sources=sources, metrics=[name]).examples
    assert examples.keys() == {key for key, column in get_metric(name).columns.items() if not column.mean_of}
    for column_name, expected in examples.items():
        actual = score_examples(column_name, predictions, references, sources)
        assert actual == pytest.approx(expected, nan_ok=True)


def test_rouge_main_column_is_the_mean_of_three_types():
    assert score_examples("rouge", ["a b c"], [["x", "a b d"]]) == pytest.approx([(200 / 3 + 50 + 200 / 3) / 3])
    assert score_examples("rouge", [], []) == []


def test_all_pairs_tokenize_each_text_once(monkeypatch):
    calls = []
    monkeypatch.setattr(rouge, "split_summary", lambda text: calls.append(text) or [text])
    texts = ["red fox", "blue owl", "blue owl sings"]
    values = score_examples("rouge1", *zip(*product(texts, texts), strict=True))
    assert values == [100, 0, 0, 0, 100, 80, 0, 80, 100]
    assert calls == texts


def test_function_plugin(plugin_module):
    name = "custom_metrics:count_characters"
    assert evaluate(["ab", "abcd"], [["x"]] * 2, metrics=[name]).metrics == {name: 3}
    assert score_examples("custom_metrics:compute_ratio", ["ab"], ["x"], ["abcd"]) == [0.5]


@pytest.mark.parametrize("name", ["custom_metrics:Capitals", "custom_metrics:capitals"])
def test_metric_plugin_columns_are_qualified(plugin_module, name):
    result = evaluate(["NASA won"], [["x"]], metrics=[name, "length"])
    assert result.metrics == {name: 4, f"{name}/length": 8, "length": 2}
    assert not find_column(name).column.higher_is_better
    assert score_examples(f"{name}/length", ["abc"], ["x"]) == [3]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("constant", "must be a function"),
        ("too_short", "1 values for 2 examples"),
        ("scalar", "number or NaN per example"),
        ("infinite", "infinite"),
        ("compute_ratio", "without sources"),
        ("absent", "cannot import"),
    ],
)
def test_invalid_plugin_raises(plugin_module, name, message):
    with pytest.raises(UserError, match=message):
        score_examples(f"custom_metrics:{name}", ["a", "b"], ["a", "b"])


def test_repeated_metric_name_is_valid_but_shared_columns_are_not():
    check_metrics(["rouge", "rouge"])
    with pytest.raises(UserError, match="same column names"):
        check_metrics(["rouge-score", "rouge"])


def test_evaluation_round_trips_through_json():
    result = evaluate(["a b", "c"], [["a"], ["c"]], baseline=["a", "d"])
    assert Evaluation.from_json(result.to_json() | {"unknown": 1}, result.examples_to_json()) == result
