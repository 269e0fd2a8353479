import random

import pytest

from sumlab.data.examples import Example, Split, write_examples

EXAMPLES = [Example(str(n), f"Document {n} é", (f"Summary {n}", "Other")[: n % 3]) for n in range(700)]


def test_summary_is_the_first_reference():
    assert [example.summary for example in EXAMPLES[:3]] == ["", "Summary 1", "Summary 2"]


def test_arrow_file_round_trip(tmp_path):
    write_examples(tmp_path / "split.arrow", iter(EXAMPLES))
    split = Split.from_file(tmp_path / "split.arrow")
    assert list(split) == EXAMPLES
    assert split[-1] == EXAMPLES[-1]
    assert list(split[250:600:7]) == EXAMPLES[250:600:7]
    assert split.fingerprint == Split.from_examples(EXAMPLES).fingerprint
    with pytest.raises(IndexError):
        split[700]


@pytest.mark.parametrize("seed", range(5))
def test_nested_views_equal_a_fresh_split_of_the_same_examples(seed):
    rng = random.Random(seed)
    view, expected = Split.from_examples(EXAMPLES), EXAMPLES
    for size in (300, 20, 0):
        indices = rng.choices(range(len(expected)), k=size)
        view, expected = view.select(indices), [expected[index] for index in indices]
        assert list(view) == expected
        assert view.fingerprint == Split.from_examples(expected).fingerprint


def test_fingerprint_depends_on_content_and_order():
    first, last = Example("1", "ab", ("c",)), Example("2", "d", ("e",))
    changed = [Example("9", "ab", ("c",)), Example("1", "a", ("bc",)), Example("1", "ab", ("c", ""))]
    splits = [[first, last], [last, first], [first], *([example, last] for example in changed)]
    assert len({Split.from_examples(examples).fingerprint for examples in splits}) == len(splits)
