"""Checksummed cache entries, each built by one process under a file lock."""

import logging
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from tqdm import tqdm

from sumlab.base.files import compute_digest, compute_file_digest, remove_path, write_atomically, write_text
from sumlab.data.examples import Split, write_examples
from sumlab.data.formats.compression import get_format_suffix
from sumlab.data.formats.text import find_target_file, list_documents, require_file
from sumlab.data.reading import Columns

log = logging.getLogger("sumlab")

# Part of every cache key. Increment it when the schema changes, or the same input yields different examples.
CACHE_VERSION = 2


def build_cache_entry(path: Path, build: Callable[[Path], object]) -> Path:
    """Return `path`, first calling `build` on a temporary path if the entry is missing or fails its checksum."""
    digest_path = path.with_name(f".{path.name}.digest")
    if not _is_intact(path, digest_path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_name(f".{path.name}.lock")):
            if not _is_intact(path, digest_path):
                if path.exists() and digest_path.exists():
                    log.warning("Rebuilding the corrupt cache entry %s", path)
                for stale_path in (path, *path.parent.glob(f".{path.name}.*.partial")):
                    remove_path(stale_path)
                with write_atomically(path) as temporary_path:
                    build(temporary_path)
                    write_text(digest_path, _compute_entry_digest(temporary_path))
    return path


def _is_intact(path: Path, digest_path: Path) -> bool:
    try:
        return digest_path.read_bytes() == _compute_entry_digest(path).encode()
    except FileNotFoundError:
        return False


def _compute_entry_digest(path: Path) -> str:
    if not path.is_dir():
        return compute_file_digest(path)
    files = filter(Path.is_file, path.rglob("*"))
    return compute_digest({file.relative_to(path).as_posix(): compute_file_digest(file) for file in files})


def _compute_input_digest(path: Path) -> str:
    if path.is_dir():
        return compute_digest({name: compute_file_digest(file) for name, file in list_documents(path).items()})
    require_file(path)
    return compute_digest(get_format_suffix(path), compute_file_digest(path))


def load_cached_split(files: list[Path], columns: Columns, cache: Path) -> Split:
    """The examples of these files, streamed into the cache on first use and memory-mapped from there."""
    inputs = [*files, *filter(None, map(find_target_file, files))]
    key = compute_digest(CACHE_VERSION, list(map(_compute_input_digest, inputs)), vars(columns))

    def write_entry(temporary_path: Path) -> None:
        progress = tqdm(columns.read_examples(files), f"Reading {files[0].name}", unit=" rows", delay=2, disable=None)
        write_examples(temporary_path, progress)

    return Split.from_file(build_cache_entry(cache / "examples" / f"{key}.arrow", write_entry))
