"""Atomic writes, content digests, and the directory of shipped files."""

import hashlib
import json
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import xxhash

from sumlab.base.errors import CorruptFileError

_PACKAGE = Path(__file__).parent.parent
# A wheel carries configs/ and data/ inside the package; a checkout has them beside it.
SHIPPED_DIRECTORY = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parent
TEMPORARY_PATTERN = ".*.[0-9]*.partial"


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path for a file or a new directory, and rename it to `path` if the block completes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = _get_temporary_path(path)
    try:
        yield temporary_path
        sync_files(temporary_path)
        temporary_path.replace(path)
    finally:
        remove_path(temporary_path)


def sync_files(path: Path) -> None:
    """Make a new file, or the files in a new directory, durable and ordinarily readable."""
    reset_permissions(path)
    for file in _list_files(path):
        with file.open("rb") as stream:
            os.fsync(stream.fileno())


def reset_permissions(path: Path) -> None:
    """Give a file, or the files in a directory, the mode of a new file. safetensors writes mode 0600."""
    probe = _get_temporary_path(path / "mode" if path.is_dir() else path)
    if files := _list_files(path):
        probe.touch()  # the umask cannot be read without changing it for all threads
        mode = probe.stat().st_mode
        probe.unlink()
        for file in files:
            if file.stat().st_mode != mode:
                file.chmod(mode)


def _list_files(path: Path) -> list[Path]:
    return [file for file in (path, *path.rglob("*")) if file.is_file() and not file.is_symlink()]


def remove_path(path: Path) -> None:
    """Delete a file or a directory, if it exists."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def remove_atomically(path: Path) -> None:
    """Rename before deleting, so that a crash leaves no incomplete directory at `path`."""
    remove_path(path.replace(_get_temporary_path(path)))


def _get_temporary_path(path: Path) -> Path:
    return path.with_name(f".{path.name}.{secrets.randbits(48)}.partial")


def write_text(path: Path, text: str) -> None:
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(text, encoding="utf-8")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


def write_jsonl(path: Path, rows: Iterable[Any]) -> None:
    with write_atomically(path) as temporary_path, temporary_path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def read_json(path: Path) -> Any:
    return _parse_json(path.read_bytes(), path)


def read_jsonl(path: Path) -> list[Any]:
    """Read a file that sumlab wrote, ignoring an unterminated last line. A missing file has no rows."""
    return [_parse_json(line, path) for line in path.read_bytes().split(b"\n")[:-1]] if path.exists() else []


def _parse_json(content: bytes, path: Path) -> Any:
    try:
        return json.loads(content)
    except ValueError as error:
        raise CorruptFileError(path, f"invalid JSON: {error}") from None


def compute_digest(*values: Any) -> str:
    """A cache key for JSON-like values."""
    return xxhash.xxh3_128_hexdigest(json.dumps(values, sort_keys=True).encode())


def compute_file_digest(path: Path) -> str:
    """A cache key for a file's contents."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()
