"""Writes generated files into a directory without replacing files that were added or edited there."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import xxhash

from sumlab.base.errors import UserError
from sumlab.base.files import compute_file_digest, read_jsonl, write_atomically, write_jsonl
from sumlab.report.formats import LATEX_HEADER

MANIFEST = ".digests.jsonl"  # the digests of the generated files in its directory


def check_outputs(directory: Path, names: Iterable[str], overwrite: bool) -> None:
    """Raise UserError if a file in `names` exists and differs from what `write_outputs` wrote."""
    digests = _read_digests(directory)
    for path in (directory / name for name in names):
        if path.is_dir():
            raise UserError(f"the output file {path} is a directory; move it")
        if path.exists() and not overwrite and compute_file_digest(path) not in digests:
            raise UserError(f"{path} was edited, or not written by sumlab; move it, or pass --overwrite to replace it")


def write_outputs(directory: Path, contents: Mapping[str, bytes], overwrite: bool) -> None:
    """Write `contents`, by path relative to `directory`."""
    check_outputs(directory, contents, overwrite)
    # The manifest is written first and keeps earlier digests, so an interruption leaves every file recognizable.
    digests = [*_read_digests(directory), *map(xxhash.xxh3_128_hexdigest, contents.values())]
    write_jsonl(directory / MANIFEST, dict.fromkeys(digests))
    for name, content in contents.items():
        with write_atomically(directory / name) as temporary_path:
            temporary_path.write_bytes(content)


def _read_digests(directory: Path) -> list[str]:
    """sumlab 0.1 wrote no manifest; its output directories are recognized by the header of `table.tex`."""
    latex_path = directory / "table.tex"
    if (directory / MANIFEST).exists() or not latex_path.is_file():
        return read_jsonl(directory / MANIFEST)
    if not latex_path.read_bytes().startswith(LATEX_HEADER.encode()):
        return []
    patterns = ("table.*", "figure.*", "**/report.html")
    return [compute_file_digest(path) for pattern in patterns for path in directory.glob(pattern) if path.is_file()]
