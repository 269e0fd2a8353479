"""Compressed files, and the limit on how far any input may expand when it is read."""

import bz2
import gzip
import lzma
import zlib
from collections.abc import Callable, Iterator
from compression import zstd
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, TextIO
from zipfile import ZipFile

from sumlab.base.errors import UserError

MAX_EXPANSION_RATIO = 200
MIN_EXPANSION_LIMIT = 100_000_000

_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zst": zstd.open}
COMPRESSION_SUFFIXES = tuple(_OPENERS)


def strip_compression_suffix(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in _OPENERS else path


def get_format_suffix(path: Path) -> str:
    """The lower-case suffix that names the format: `.jsonl` for both `a.jsonl` and `a.JSONL.gz`."""
    return strip_compression_suffix(path).suffix.lower()


def get_expansion_limit(path: Path) -> int:
    """The maximum number of bytes that the file may expand to."""
    return max(MIN_EXPANSION_LIMIT, MAX_EXPANSION_RATIO * path.stat().st_size)


def check_expanded_size(path: Path, byte_count: int, limit: int) -> None:
    if byte_count > limit:
        raise UserError(
            f"{path} expands to more than {limit:,} bytes, the limit for a file of its size; "
            "if that is expected, save it as uncompressed CSV or JSON Lines"
        )


def check_zip_size(path: Path, archive: ZipFile) -> None:
    """Check the sizes that `archive` declares, which `zipfile` never reads beyond."""
    check_expanded_size(path, sum(member.file_size for member in archive.infolist()), get_expansion_limit(path))


@contextmanager
def open_text(path: Path, newline: str | None) -> Iterator[TextIO]:
    """Open a UTF-8 file, decompressing it according to its suffix. Invalid bytes become lone surrogates."""
    open_file = _OPENERS.get(path.suffix.lower(), open)
    try:
        if open_file is not open:
            _check_decompressed_size(path, path.stat().st_ctime_ns, get_expansion_limit(path))
        with open_file(path, "rt", encoding="utf-8-sig", errors="surrogateescape", newline=newline) as file:
            yield file
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError) as error:
        raise UserError(f"{path}: cannot be read as a {path.suffix or 'text'} file ({error})") from error


@lru_cache
def _check_decompressed_size(path: Path, change_time: int, limit: int) -> None:
    """Decompress without parsing, which is much faster. `change_time` only invalidates the cached result."""
    with _OPENERS[path.suffix.lower()](path) as file:
        check_expanded_size(path, file.seek(limit + 1), limit)
