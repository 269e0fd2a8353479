import random

import pytest

from sumlab.report.changes import diff_texts, find_largest_changes


def get_highlighted(segments):
    return [text.strip() for text, is_highlighted in segments if is_highlighted]


@pytest.mark.parametrize(
    ("old", "new", "deleted", "inserted"),
    [
        ("The cat sat.", "The black dog sat.", ["cat"], ["black dog"]),
        ("One.\nTwo.", "One. Two.", [], []),
        ("", "New text", [], ["New text"]),
        ("我们喜欢北京。", "我们喜欢上海。", ["北京"], ["上海"]),
    ],
)
def test_only_changed_words_are_highlighted(old, new, deleted, inserted):
    assert [*map(get_highlighted, diff_texts(old, new))] == [deleted, inserted]


def test_segments_concatenate_to_the_texts():
    rng = random.Random(0)
    for _ in range(200):
        texts = ["".join(rng.choices("ab .\n<é猫", k=rng.randrange(12))) for _ in range(2)]
        assert ["".join(text for text, _ in segments) for segments in diff_texts(*texts)] == texts


def test_examples_are_ranked_by_their_gain(create_run):
    run = create_run("run", ["a b x y", "a b c d", "w x y z", "a b", "a b c d"])
    baseline = create_run("run/baseline", ["w x y z", "w x y z", "a b x y", "a b", "a b c x"])
    changes = find_largest_changes(run, baseline, 2)
    assert (changes.gain_count, changes.loss_count, changes.identical_count) == (3, 1, 1)
    assert [(item.example["id"], item.score) for item in changes.largest_gains] == [
        ("1", 100),
        ("0", pytest.approx((100 + 100 / 3) / 3)),
    ]
    assert [item.example["id"] for item in changes.largest_losses] == ["2"]
