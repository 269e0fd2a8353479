"""Digests of what a config's values refer to: models, files and plug-ins."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

lazy from huggingface_hub import try_to_load_from_cache

from sumlab.base.filenames import CONFIG, MANIFEST, MODEL
from sumlab.base.files import compute_digest, compute_file_digest
from sumlab.base.sources import compute_plugin_digest
from sumlab.config.loading import flatten_values
from sumlab.config.model import SCRATCH
from sumlab.config.schema import Config
from sumlab.metrics.plugin import COLUMN_SEPARATOR

WEIGHT_PATTERNS = ("*.safetensors", "*model*.bin")
CONFIG_PATTERNS = (MANIFEST, "config.json", "*_config.json", "*.index.json")
TOKENIZER_PATTERNS = ("tokenizer.json", "*_tokens*.json", "vocab.*", "merges.txt", "*.model", "*.spm", "*.jinja")
MODEL_PATTERNS = (*WEIGHT_PATTERNS, *CONFIG_PATTERNS, *TOKENIZER_PATTERNS)
# The data is compared by its examples, and the other keys name no input.
IGNORED_KEYS = ("data.", "method", "output_dir", "cache_dir", "machine.")


def compute_input_digests(config: Config) -> dict[str, dict[str, str]]:
    """By config key and then by value, the digest of each input that is present on this machine."""
    digests: dict[str, dict[str, str]] = {}
    for key, value in flatten_values(config.model_dump()).items():
        # A mapping's keys, which flattening appends to `key`, can name plug-ins too.
        plugin_keys = [key[index + 1 :] for index, character in enumerate(key) if character == "."]
        names = [*_iterate_strings(value), *(name for name in plugin_keys if ":" in name)]
        for name in names if not key.startswith(IGNORED_KEYS) else ():
            if digest := _digest_input(name):
                digests.setdefault(key, {})[name] = digest
    return digests


def find_local_model(name: str) -> Path | None:
    """The model directory that `name` refers to, directly or as a run's export."""
    directory = Path(os.path.expanduser(name))  # noqa: PTH111 (Path.expanduser raises for text such as "~5 words")
    if (directory / CONFIG).is_file():
        directory /= MODEL
    is_model = name not in ("", SCRATCH) and any((directory / file).is_file() for file in (MANIFEST, "config.json"))
    return directory if is_model else None


def list_model_files(directory: Path) -> dict[str, Path]:
    """The weights, tokenizer and configs in a model directory, by relative path. Only sumlab's have subdirectories."""
    find_files = directory.rglob if (directory / MANIFEST).is_file() else directory.glob
    paths = sorted(path for pattern in MODEL_PATTERNS for path in find_files(pattern))
    return {path.relative_to(directory).as_posix(): path for path in paths}


def find_hub_snapshot(name: str) -> Path | None:
    """The directory of the Hub model `name` in the local Hugging Face cache."""
    with suppress(ValueError, OSError):  # not a repository id
        if isinstance(path := try_to_load_from_cache(name, "config.json"), str):
            return Path(path).parent
    return None


def _iterate_strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _iterate_strings(item)


def _digest_input(name: str) -> str | None:
    if digest := compute_plugin_digest(name.partition(COLUMN_SEPARATOR)[0]):
        return digest
    if directory := find_local_model(name):
        return compute_digest({name: _digest_file(path) for name, path in list_model_files(directory).items()})
    path = Path(os.path.expanduser(name))  # noqa: PTH111
    if path.is_file() and (path.suffix or "/" in name):
        return _digest_file(path)
    if snapshot := find_hub_snapshot(name):
        # The cache names each blob by its content hash.
        blobs = next(filter(None, (sorted(snapshot.glob(pattern)) for pattern in WEIGHT_PATTERNS)), [])
        return compute_digest([blob.resolve().name for blob in blobs]) if blobs else None
    return None


def _digest_file(path: Path) -> str:
    status = path.stat()
    return _digest_file_version(path.resolve(), (status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@cache
def _digest_file_version(path: Path, version: tuple[int, ...]) -> str:
    """`version` is part of the memoization key, so that the runs of a table read a large model once."""
    return compute_file_digest(path)
