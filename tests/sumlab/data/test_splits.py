import os
import random
import subprocess
import sys

import pytest

from sumlab.base.errors import UserError
from sumlab.base.files import write_jsonl, write_text
from sumlab.data.config import DataConfig
from sumlab.data.examples import Example, Split
from sumlab.data.splits import load_splits
from sumlab.data.stats import describe_splits


def create_rows(numbers):
    return [{"id": str(n), "source": f"Document {n}", "summary": f"Summary {n}"} for n in numbers]


def get_ids(splits):
    return {name: [int(example.id) for example in split] for name, split in splits.items()}


@pytest.fixture
def train(tmp_path):
    write_jsonl(tmp_path / "all.jsonl", create_rows(range(100)))
    return str(tmp_path / "all.jsonl")


@pytest.mark.parametrize("seed", range(5))
def test_carved_splits_partition_the_file_in_order(train, cache, seed):
    validation, test = random.Random(seed).sample(range(1, 45), 2)
    splits = get_ids(
        load_splits(DataConfig(train=train, validation=validation / 100, test=test / 100, seed=seed), cache)
    )
    assert [len(split) for split in splits.values()] == [100 - validation - test, validation, test]
    assert all(split == sorted(split) for split in splits.values())
    assert sorted(id for split in splits.values() for id in split) == list(range(100))


def test_missing_splits_are_carved_and_reported(train, cache, caplog):
    splits = get_ids(load_splits(DataConfig(train=train), cache))
    assert splits["test"] == [2, 16, 26, 54, 55, 73, 75, 86, 93, 95]  # Pinned: old runs must keep their test set.
    assert "no validation split, so 0.1 of train" in caplog.text
    assert get_ids(load_splits(DataConfig(train=train, validation=0.3), cache))["test"] == splits["test"]
    assert get_ids(load_splits(DataConfig(train=train, seed=1), cache))["test"] != splits["test"]


def test_few_shot_draws_vary_only_the_training_examples(train, cache):
    def sample_ids(count, seed):
        limit = {"train": count, "validation": 4, "test": 500, "seed": seed}
        return get_ids(load_splits(DataConfig(train=train, limit=limit), cache))

    first, second = sample_ids(10, 0), sample_ids(10, 1)
    assert [len(split) for split in first.values()] == [10, 4, 10]
    assert first["train"] == sorted(first["train"]) != second["train"]
    assert (first["validation"], first["test"]) == (second["validation"], second["test"])
    assert set(first["train"]) < set(sample_ids(30, 0)["train"])
    assert sample_ids(0, 0)["train"] == []


def test_empty_rows_are_excluded_from_train_only_and_always_logged(tmp_path, cache, caplog):
    examples = create_rows(range(4))
    examples[1]["source"], examples[2]["summary"] = " \r\n", None
    path = tmp_path / "a.jsonl"
    write_jsonl(path, examples)
    for _ in range(2):
        caplog.clear()
        splits = load_splits(DataConfig(train=str(path), validation=str(path), test=str(path), overlap="keep"), cache)
        assert get_ids(splits) == {"train": [0, 3], "validation": [0, 1, 2, 3], "test": [0, 1, 2, 3]}
        assert "train: excluded 2 of 4 rows with an empty source or summary: 1, 2" in caplog.text


def test_cache_key_depends_on_contents_only(tmp_path, cache):
    def load_first_test_example(**keys):
        path = str(tmp_path / "a.source")
        return load_splits(DataConfig(train=path, validation=path, test=path, overlap="keep", **keys), cache)["test"][0]

    (tmp_path / "a.source").write_text("a\n")
    target = tmp_path / "a.target"
    for summary in "xy":
        target.write_text(summary)
        os.utime(target, (0, 0))
        assert load_first_test_example() == Example("1", "a", (summary,))
    entries = {path: path.stat().st_ino for path in cache.rglob("*.arrow")}
    load_first_test_example(seed=1)
    assert {path: path.stat().st_ino for path in cache.rglob("*.arrow")} == entries


def test_cache_key_depends_on_columns(train, cache):
    assert load_splits(DataConfig(train=train), cache)["test"][0].summary == "Summary 2"
    assert load_splits(DataConfig(train=train, summary="id"), cache)["test"][0].summary == "2"


def test_every_origin_gives_the_same_fingerprints(tmp_path, monkeypatch, cache):
    from datasets import Dataset, DatasetDict

    parts = {"train": create_rows(range(9)), "dev": create_rows([10]), "test": create_rows([11])}
    dataset = DatasetDict({name: Dataset.from_list(part) for name, part in parts.items()})
    dataset.save_to_disk(tmp_path / "saved", num_shards={"train": 3, "dev": 1, "test": 1})
    dataset["train"].save_to_disk(tmp_path / "single")
    for name, part in parts.items():
        write_jsonl(tmp_path / "files" / f"{name}.jsonl", part)
    held_out_files = {"validation": "files/dev.jsonl", "test": "files/test.jsonl"}

    expected = [
        Split.from_examples(Example(row["id"], row["source"], (row["summary"],)) for row in part).fingerprint
        for part in parts.values()
    ]
    monkeypatch.chdir(tmp_path)
    for keys in ({"path": "saved"}, {"path": "files"}, {"path": "single", **held_out_files}):
        splits = load_splits(DataConfig(**keys), cache)
        assert [split.fingerprint for split in splits.values()] == expected


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "no training data"),
        ({"train": "absent.csv"}, "absent.csv: no such file"),
        ({"path": "all.jsonl"}, "a single file goes in data.train"),
        ({"path": "."}, "the train split could be any of train.csv, train.tsv"),
        ({"train": "all.jsonl", "test": "train.csv"}, "train.csv holds no examples"),
        ({"train": "all.jsonl", "validation": 0.5, "test": 0.5}, "none of the 100 examples is left"),
        ({"train": "all.jsonl", "source": "sauce"}, "did you mean 'source'"),
    ],
)
def test_invalid_configs_leave_no_partial_cache_entry(tmp_path, monkeypatch, train, cache, keys, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "train.csv").touch()
    (tmp_path / "train.tsv").touch()
    with pytest.raises(UserError, match=message):
        load_splits(DataConfig(**keys), cache)
    assert not list(cache.rglob("*.partial"))


def test_processes_share_one_entry_without_importing_optional_libraries(train, cache):
    script = f"""
import pathlib, sys
from sumlab.data.splits import DataConfig, load_splits
print(load_splits(DataConfig(train={train!r}), pathlib.Path({str(cache)!r}))["train"].fingerprint)
assert not {{"torch", "datasets", "openpyxl", "libarchive", "huggingface_hub"}} & set(sys.modules)
"""
    processes = [subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) for _ in range(3)]
    outputs = {process.communicate()[0].strip() for process in processes}
    assert [process.returncode for process in processes] == [0, 0, 0]
    assert outputs == {load_splits(DataConfig(train=train), cache)["train"].fingerprint}
    assert len(list(cache.rglob("*.arrow"))) == 1


def test_describe_splits():
    train = Split.from_examples(
        [Example("1", "a b c", ("x",)), Example("2", "A  b\nc", ("x y",)), Example("3", "", ("",))]
    )
    test = Split.from_examples([Example("4", "a b C", ("x",)), Example("5", "", ("x",))])
    description = describe_splits({"train": train, "validation": Split.from_examples([]), "test": test})
    assert description["train"] == {
        "examples": 3,
        "source_words": {"mean": 2.0, "median": 3.0, "p95": 3.0, "max": 3},
        "summary_words": {"mean": 1.0, "median": 1.0, "p95": 1.9, "max": 2},
        "empty_sources": 1,
        "empty_summaries": 1,
        "repeated_sources": 1,
    }
    assert description["overlap"] == {"train/validation": 0, "train/test": 1, "validation/test": 0}


def test_splits_may_have_different_summary_columns(tmp_path, train, cache):
    write_jsonl(tmp_path / "test.jsonl", [{"source": "a", "first": "x"}, {"source": "b", "first": "y", "second": "z"}])
    files = {"train": train, "test": str(tmp_path / "test.jsonl")}
    splits = load_splits(DataConfig(**files, summary=["summary", "first", "second"]), cache)
    assert splits["train"][0].references == ("Summary 0",)
    assert [example.references for example in splits["test"]] == [("x",), ("y", "z")]
    with pytest.raises(UserError, match="no split has a column 'secnd'; did you mean 'second'"):
        load_splits(DataConfig(**files, summary=["summary", "first", "secnd"]), cache)
    with pytest.raises(UserError, match=r"all\.jsonl, line 1: no column 'first'"):
        load_splits(DataConfig(**files, summary=["first", "second"]), cache)


def test_splits_as_directories_of_documents(tmp_path, cache):
    for split in ("train", "dev", "test"):
        for column in ("source", "summary"):
            write_text(tmp_path / "data" / split / column / "a.txt", f"{split} {column}")
    config = DataConfig(path=str(tmp_path / "data"))
    assert list(load_splits(config, cache)["validation"]) == [Example("a", "dev source", ("dev summary",))]
    write_text(tmp_path / "data/dev/summary/a.txt", "edited")
    assert load_splits(config, cache)["validation"][0].summary == "edited"


@pytest.mark.parametrize("old, new", [(b"Document 2", b"Document X"), (b"ARROW1", b"")])
def test_a_corrupt_cache_entry_is_rebuilt(train, cache, old, new):
    expected = list(load_splits(DataConfig(train=train), cache)["test"])
    [entry] = cache.rglob("*.arrow")
    content = entry.read_bytes()
    entry.unlink()
    entry.write_bytes(content.replace(old, new))
    assert list(load_splits(DataConfig(train=train), cache)["test"]) == expected


def test_paths_expand_the_home_directory(tmp_path, train, cache, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert len(load_splits(DataConfig(train="~/all.jsonl"), cache)["test"]) == 10
