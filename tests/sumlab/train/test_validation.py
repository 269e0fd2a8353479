from types import SimpleNamespace

import pytest

from sumlab.data.examples import Example, Split
from sumlab.metrics import score_examples
from sumlab.train.validation import validate_system


def test_an_examples_score_is_the_mean_of_its_signed_columns(tmp_path):
    predictions = ["red fox", "an owl sings an owl sings an owl sings"]
    split = Split.from_examples(Example(str(index), "a source", ("red fox",)) for index in range(2))
    system = SimpleNamespace(predict=lambda split, cache: [{"prediction": text} for text in predictions])
    [repetition] = score_examples("repetition", predictions[1:], ["red fox"])
    assert repetition > 0
    assert validate_system(system, split, ["rouge1", "length"], tmp_path).example_scores == [51, 4.5]
    scores = validate_system(system, split, ["rouge1", "repetition"], tmp_path).example_scores
    assert scores[1] == pytest.approx(-repetition / 2)
