import math

import pytest
import sacrebleu

from sumlab.metrics import evaluate


def test_known_values():
    scores = evaluate(["a b c d x"], [["a b c d e f"]], metrics=["bleu"]).metrics
    brevity = 100 * math.exp(1 - 6 / 5)
    precisions = {"bleu": (1 / 5) ** 0.25, "bleu1": 4 / 5, "bleu2": 3 / 4, "bleu3": 2 / 3, "bleu4": 1 / 2}
    assert scores == pytest.approx({name: brevity * precision for name, precision in precisions.items()})


@pytest.mark.parametrize("count", [1, 2, 3, 50])
def test_corpus_and_sentence_scores_equal_sacrebleu(create_text, count):
    for _ in range(20):
        predictions, first, second = ([create_text() for _ in range(count)] for _ in range(3))
        references = list(zip(first, second, strict=True))
        result = evaluate(predictions, references, metrics=["bleu"])
        assert result.metrics["bleu"] == pytest.approx(sacrebleu.corpus_bleu(predictions, [first, second]).score)
        assert result.examples["bleu"][0] == sacrebleu.sentence_bleu(predictions[0], references[0]).score


def test_the_interval_is_of_the_corpus_score():
    # Short exact matches make the mean sentence score much higher than the corpus score.
    result = evaluate(["a", "a b c d e f g h"] * 100, [["a"], ["a b c d w x y z"]] * 100, metrics=["bleu"])
    low, high = result.intervals["bleu"]
    assert low < result.metrics["bleu"] < high < sum(result.examples["bleu"]) / 200


@pytest.mark.parametrize("text", ["Кошка сидела на ковре.", "猫坐在垫子上。"])
def test_any_script_scores_100_against_itself(text):
    assert evaluate([text], [[text]], metrics=["bleu"]).metrics["bleu"] == pytest.approx(100)
