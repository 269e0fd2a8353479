"""Mapping the files of a directory to splits by name."""

import re
from collections.abc import Iterable
from pathlib import Path

from sumlab.base.errors import UserError
from sumlab.base.files import read_json
from sumlab.data.formats.compression import get_format_suffix, strip_compression_suffix
from sumlab.data.formats.text import list_documents
from sumlab.data.reading import READERS

SplitFiles = dict[str, list[Path]]

_SPLIT_ALIASES = {
    "train": ("train", "training", "training_reviews"),
    "validation": ("validation", "valid", "val", "dev", "validation_reviews"),
    "test": ("test", "testing", "testing_reviews"),
}
_SHARD_SUFFIX = re.compile(r"-\d+-of-\d+(-[0-9a-f]+)?$")


def parse_split_name(name: str) -> str | None:
    """The canonical split name for an alias such as `dev`, or None."""
    return next((split for split, names in _SPLIT_ALIASES.items() if name.lower() in names), None)


def parse_split_filename(path: Path) -> str | None:
    """The canonical split name for a file such as `val.json` or `train-00000-of-00003.parquet`, or None."""
    stem = strip_compression_suffix(path).stem
    return parse_split_name(_SHARD_SUFFIX.sub("", stem)) if get_format_suffix(path) in READERS else None


def find_splits(directory: Path) -> SplitFiles:
    """The splits in a directory, or in its only subdirectory that has any, or as subdirectories of `.txt` files."""
    if splits := _find_split_files(directory):
        return splits
    children = sorted(filter(Path.is_dir, directory.iterdir()))
    nested_splits = {child: files for child in children if (files := _find_split_files(child))}
    if len(nested_splits) > 1:
        raise UserError(f"{directory} holds several data sets; set data.path to one of {_format_names(nested_splits)}")
    if nested_splits:
        return next(iter(nested_splits.values()))
    for child in children:
        if (split := parse_split_name(child.name)) and list_documents(child):
            splits.setdefault(split, []).append(child)
    return _check_unambiguous(splits, directory)


def _find_split_files(directory: Path) -> SplitFiles:
    if (directory / "dataset_dict.json").is_file():
        names = read_json(directory / "dataset_dict.json")["splits"]
        return {split: _list_arrow_files(directory / name) for name in names if (split := parse_split_name(name))}
    if (directory / "state.json").is_file() and (directory / "dataset_info.json").is_file():
        return {"train": _list_arrow_files(directory)}
    splits: SplitFiles = {}
    for file in sorted(directory.iterdir()):
        uncompressed = strip_compression_suffix(file)
        if (split := parse_split_filename(file)) and (uncompressed == file or not uncompressed.exists()):
            splits.setdefault(split, []).append(file)
    return _check_unambiguous(splits, directory)


def _check_unambiguous(splits: SplitFiles, directory: Path) -> SplitFiles:
    for split, files in splits.items():
        if len(files) > 1 and not all(_SHARD_SUFFIX.search(strip_compression_suffix(file).stem) for file in files):
            raise UserError(
                f"{directory}: the {split} split could be any of {_format_names(files)}; keep one of them there"
            )
    return splits


def _list_arrow_files(directory: Path) -> list[Path]:
    """The Arrow files of a `Dataset.save_to_disk` directory."""
    return [directory / entry["filename"] for entry in read_json(directory / "state.json")["_data_files"]]


def _format_names(paths: Iterable[Path]) -> str:
    return ", ".join(path.name for path in paths)
