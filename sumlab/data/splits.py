"""Loading the train, validation and test splits of a `DataConfig`."""

import logging
from pathlib import Path
from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

from sumlab.base.errors import UserError
from sumlab.data.cache import load_cached_split
from sumlab.data.config import DataConfig
from sumlab.data.corpora import load_corpus
from sumlab.data.directories import SplitFiles, find_splits
from sumlab.data.downloads import download_hub_splits
from sumlab.data.examples import SPLITS, Split
from sumlab.data.overlap import find_overlap, select_source_groups
from sumlab.data.reading import Columns

log = logging.getLogger("sumlab")

DEFAULT_SHARE = 0.1
_MAX_LOGGED_IDS = 10


class Overlap(TypedDict):
    """The number of training rows whose source is in validation or test, before `limit`, and their treatment."""

    train_rows: int
    excluded: bool


class Splits(dict[str, Split]):
    """The train, validation and test splits by name."""

    overlap: Overlap


def load_splits(config: DataConfig, cache: Path) -> Splits:
    """The three splits, memory-mapped from `cache`. Several processes may call this at once."""
    splits = load_corpus(config.corpus, config, cache) if config.corpus else _load_custom_splits(config, cache)
    for name in SPLITS:
        _log_empty_rows(name, splits[name])
    train = splits["train"].select(np.flatnonzero(splits["train"].is_complete))
    if not train and config.limit.train != 0:
        raise UserError("no training example has both a source and a summary")
    train, overlap = _apply_overlap_policy(train, [splits["validation"], splits["test"]], config)
    limited = Splits(
        train=sample_subset(train, config.limit.train, config.limit.seed),
        validation=sample_subset(splits["validation"], config.limit.validation, config.seed),
        test=sample_subset(splits["test"], config.limit.test, config.seed),
    )
    limited.overlap = overlap
    return limited


def _apply_overlap_policy(train: Split, held_out: list[Split], config: DataConfig) -> tuple[Split, Overlap]:
    is_overlapping = find_overlap(train, held_out)
    row_count, excluded = int(is_overlapping.sum()), config.overlap == "exclude"
    if excluded and row_count == len(train) and config.limit.train != 0:
        raise UserError(
            f"the sources of all {row_count:,} training rows are in validation or test; "
            "use disjoint files, or set data.overlap=keep to train on them"
        )
    if row_count:
        message = "train: %s %d of %d rows whose source is in validation or test (data.overlap=%s)"
        log.warning(message, "excluded" if excluded else "kept", row_count, len(train), config.overlap)
    if excluded:
        train = train.select(np.flatnonzero(~is_overlapping))
    return train, Overlap(train_rows=row_count, excluded=excluded)


def _load_custom_splits(config: DataConfig, cache: Path) -> dict[str, Split]:
    files = _locate_files(config)
    shares = {}
    # Test is carved first, so that it stays the same when the validation share changes.
    for name, setting in (("test", config.test), ("validation", config.validation)):
        if isinstance(setting, str):
            files[name] = [Path(setting).expanduser()]
        elif setting is not None:
            shares[name] = setting
            files.pop(name, None)
        elif name not in files:
            shares[name] = DEFAULT_SHARE

    columns = Columns(config.source or "source", config.summary or "summary", config.id, config.summary_list)
    columns = columns.allow_per_split_summaries(files.values())
    splits = {}
    # Read train last: it is the largest, so errors in the other files are reported sooner.
    for name in sorted(files, key=lambda name: name == "train"):
        splits[name] = load_cached_split(files[name], columns, cache)
        if not splits[name]:
            raise UserError(f"{files[name][0] if files[name] else name} holds no examples")
    splits |= _split_holdout(splits, shares, config)
    for name in shares:
        if getattr(config, name) is None:
            log.warning("There is no %s split, so %g of train is used as one; see data.%s", name, DEFAULT_SHARE, name)
    return splits


def _locate_files(config: DataConfig) -> SplitFiles:
    if config.train is not None:
        return {"train": [Path(config.train).expanduser()]}
    if config.hub is not None:
        files = download_hub_splits(config.hub, config.subset)
    elif config.path is None:
        raise UserError("there is no training data; set data.train, data.corpus, data.hub or data.path")
    elif (directory := Path(config.path).expanduser()).is_dir():
        files = find_splits(directory)
    else:
        raise UserError(f"data.path: {config.path} is not a directory; a single file goes in data.train")
    if "train" not in files:
        raise UserError(f"{config.hub or config.path} has no split named train")
    return files


def _split_holdout(splits: dict[str, Split], shares: dict[str, float], config: DataConfig) -> dict[str, Split]:
    """Move a seeded share of the train split to each split in `shares`."""
    train, by_source = splits["train"], config.overlap == "exclude"
    candidates = _draw_permutation(len(train), config.seed)
    if by_source:  # Carving a source that is in a given held-out split would put it in both validation and test.
        candidates = candidates[~find_overlap(train, (splits[name] for name in splits if name != "train"))[candidates]]
    group_keys = train.source_hashes if by_source else np.arange(1, len(train) + 1, dtype=np.uint64)
    carved, is_train = {}, np.ones(len(train), dtype=bool)
    for name, share in shares.items():
        is_selected = select_source_groups(group_keys[candidates], max(1, round(share * len(train))))
        indices, candidates = np.sort(candidates[is_selected]), candidates[~is_selected]
        carved[name], is_train[indices] = train.select(indices), False
    if shares and not len(candidates):
        raise UserError(
            f"none of the {len(train):,} examples is left for training after {' and '.join(shares)}; "
            "a source can be in one split only, unless data.overlap=keep"
        )
    return carved | {"train": train.select(np.flatnonzero(is_train))}


def sample_subset(split: Split, count: int | None, seed: int) -> Split:
    return split if count is None else split.select(np.sort(_draw_permutation(len(split), seed)[:count]))


def _draw_permutation(count: int, seed: int) -> NDArray[np.intp]:
    # Unlike the newer generators, RandomState gives the same draws in every version of numpy.
    return np.random.RandomState(seed).permutation(count)


def _log_empty_rows(name: str, split: Split) -> None:
    if empty_rows := split.select(np.flatnonzero(~split.is_complete)):
        ids = [example.id for example in empty_rows[:_MAX_LOGGED_IDS]] + ["..."] * (len(empty_rows) > _MAX_LOGGED_IDS)
        message = "%s: %s %d of %d rows with an empty source or summary: %s"
        action = "excluded" if name == "train" else "kept"
        log.warning(message, name, action, len(empty_rows), len(split), ", ".join(ids))
