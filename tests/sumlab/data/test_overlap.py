import random
from itertools import combinations

import numpy as np
import pytest

from sumlab.base.errors import UserError
from sumlab.base.files import write_jsonl
from sumlab.data.config import DataConfig
from sumlab.data.splits import load_splits


@pytest.fixture
def write_sources(tmp_path):
    def write_sources(name, sources):
        rows = ({"id": index, "source": source, "summary": "s"} for index, source in enumerate(sources))
        write_jsonl(tmp_path / f"{name}.jsonl", rows)
        return str(tmp_path / f"{name}.jsonl")

    return write_sources


def get_indices(splits):
    return {name: [int(example.id) for example in split] for name, split in splits.items()}


def carve_by_row(row_count, seed):
    """The expected indices for shares of 0.1: consecutive slices of a seeded permutation."""
    parts = np.split(np.random.RandomState(seed).permutation(row_count), [row_count // 10, row_count // 5])
    return {name: sorted(part.tolist()) for name, part in zip(("test", "validation", "train"), parts, strict=True)}


@pytest.mark.parametrize("seed", range(5))
def test_carving_never_separates_duplicates(write_sources, cache, seed):
    rng = random.Random(seed)
    keys = [rng.randrange(120) for _ in range(200)]
    train = write_sources("all", [rng.choice(["Text {}", "text\n {}", "TEXT  {}"]).format(key) for key in keys])
    splits = load_splits(DataConfig(train=train, seed=seed), cache)
    indices = get_indices(splits).values()
    assert [len(part) for part in indices] == [160, 20, 20]
    assert sorted(index for part in indices for index in part) == list(range(200))
    for first, second in combinations(indices, 2):
        assert not {keys[index] for index in first} & {keys[index] for index in second}
    assert splits.overlap == {"train_rows": 0, "excluded": True}

    kept = load_splits(DataConfig(train=train, seed=seed, overlap="keep"), cache)
    expected = carve_by_row(200, seed)
    assert get_indices(kept) == expected
    held_out_keys = {keys[index] for index in expected["test"] + expected["validation"]}
    assert kept.overlap == {"train_rows": sum(keys[i] in held_out_keys for i in expected["train"]), "excluded": False}


@pytest.mark.parametrize("seed", range(3))
def test_duplicates_within_a_split_do_not_change_the_carving(write_sources, cache, seed):
    expected = carve_by_row(100, seed)
    sources = {index: f"{name} {index % 4}" for name, indices in expected.items() for index in indices}
    train = write_sources("all", [sources[index] for index in range(100)])
    assert get_indices(load_splits(DataConfig(train=train, seed=seed), cache)) == expected


def test_a_frequent_source_does_not_inflate_a_carved_split(write_sources, cache):
    train = write_sources("all", ["boilerplate"] * 60 + [f"text {index}" for index in range(40)])
    assert [len(split) for split in load_splits(DataConfig(train=train), cache).values()] == [80, 10, 10]


def test_a_share_smaller_than_every_group_takes_one_group(write_sources, cache):
    train = write_sources("all", list("abc") * 3)
    assert [len(split) for split in load_splits(DataConfig(train=train), cache).values()] == [3, 3, 3]


def test_overlapping_training_rows_are_excluded_and_counted(write_sources, cache, caplog):
    files = {
        "train": write_sources("train", ["a b", "c", "A  B", "d", "e"]),
        "validation": write_sources("validation", ["D", ""]),
        "test": write_sources("test", ["a\nb", "f"]),
    }
    splits = load_splits(DataConfig(**files), cache)
    assert get_indices(splits) == {"train": [1, 4], "validation": [0, 1], "test": [0, 1]}
    assert splits.overlap == {"train_rows": 3, "excluded": True}
    assert "excluded 3 of 5 rows" in caplog.text
    assert get_indices(load_splits(DataConfig(**files, limit={"test": 1}), cache))["train"] == [1, 4]


def test_carved_validation_contains_no_test_source(write_sources, cache):
    sources = [f"text {index}" for index in range(40)]
    config = DataConfig(train=write_sources("train", sources), test=write_sources("test", sources[:30]))
    splits = load_splits(config, cache)
    indices = get_indices(splits)
    assert sorted(indices["train"] + indices["validation"]) == list(range(30, 40))
    assert splits.overlap["train_rows"] == 30


def test_complete_overlap_is_rejected_unless_zero_shot(write_sources, cache):
    files = dict.fromkeys(("train", "validation", "test"), write_sources("all", "ab"))
    with pytest.raises(UserError, match=r"all 2 training rows .* data.overlap=keep"):
        load_splits(DataConfig(**files), cache)
    assert len(load_splits(DataConfig(**files, limit={"train": 0}), cache)["test"]) == 2
