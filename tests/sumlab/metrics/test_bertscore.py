import pytest
import torch

from sumlab.base.errors import UserError
from sumlab.metrics import bertscore, evaluate, scoring
from sumlab.metrics.bertscore import BertScore

# From bert-score 0.3.13 under transformers 4.46.3, with roberta-base.
EXPECTED_SCORES = [
    ("This is a cat", "A cat sat on a mat", 88.2918),
    ("  The U.S. économie grew 1.5% — again.\nIt's a record. ", "Growth in America hit a record.", 87.6907),
    ("word " * 2000, "A word or two.", 52.0119),
    ("Привет, мир 😀", "Привет", 94.3877),
]


@pytest.fixture(scope="module")
def scorer():
    return BertScore("roberta-base")


def test_scores_equal_the_bert_score_package(scorer):
    predictions, references, expected = zip(*EXPECTED_SCORES, strict=True)
    assert scorer(predictions, references) == pytest.approx(expected, abs=1e-3)


def test_scores_are_invariant_to_batching_and_autocast(scorer, monkeypatch):
    predictions, references = ["A cat", "It rained all day in Leeds.", "A cat"], ["Dogs bark", "Rain", "A cat"]
    expected_batched = scorer(predictions, references)
    monkeypatch.setattr(bertscore, "_TEXTS_PER_CHUNK", 1)
    with torch.autocast(scorer.encoder.device.type, dtype=torch.bfloat16):
        assert scorer(predictions, references) == pytest.approx(expected_batched, abs=1e-3)
    assert expected_batched[2] == pytest.approx(100, abs=1e-3)


def test_an_empty_text_scores_0(scorer):
    assert scorer(["", "A cat", " <n> "], ["A cat", "", "A cat"]) == [0, 0, 0]
    assert scorer([], []) == []


def test_evaluate_maximizes_over_references_and_includes_empty_predictions(scorer, monkeypatch):
    monkeypatch.setattr(scoring, "get_metric", lambda name: scorer)
    result = evaluate(["This is a cat", ""], [["Stocks fell 3%", "A cat sat on a mat"], ["x"]], metrics=["bertscore"])
    assert result.metrics == pytest.approx({"bertscore": 88.2918 / 2}, abs=1e-3)
    assert result.empty == 1
    assert "roberta-base|layer:10" in result.signature


def test_unknown_model_requires_a_layer():
    with pytest.raises(UserError, match="no default layer"):
        BertScore("my-encoder")


def test_out_of_range_layer_raises():
    with pytest.raises(UserError, match="at least 13 layers"):
        BertScore("roberta-base", layer=13)(["a"], ["a"])
