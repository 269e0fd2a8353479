"""Conversion of original corpus releases to one file per split.

Each public function takes a release file or its directory, and returns an empty mapping if the release is absent.
"""

import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

lazy import libarchive

from sumlab.base.errors import UserError
from sumlab.base.files import compute_digest, compute_file_digest, write_jsonl
from sumlab.data.cache import CACHE_VERSION, build_cache_entry
from sumlab.data.directories import SplitFiles, find_splits, parse_split_filename, parse_split_name
from sumlab.data.formats.compression import check_expanded_size, check_zip_size, get_expansion_limit

_AESLC_FIELD = re.compile(r"^@(subject|ann\d)\r?$", re.MULTILINE)


def extract_split_files(path: Path, cache: Path) -> SplitFiles:
    """Files named after their splits, loose or in a zip or 7z archive."""
    if path.is_dir() and (splits := find_splits(path)):
        return splits
    archive = _find_file(path, ".zip", ".7z")
    if archive is None:
        return {}
    extract_archive = _extract_zip if archive.suffix == ".zip" else _extract_7z
    directory = _get_release_directory([archive], cache)
    return find_splits(build_cache_entry(directory, partial(extract_archive, archive)))


def find_workbook(path: Path, cache: Path) -> SplitFiles:
    """MeQSum: one workbook that contains all splits."""
    workbook = _find_file(path, ".xlsx")
    return {"train": [workbook]} if workbook else {}


def convert_emails(path: Path, cache: Path) -> SplitFiles:
    """AESLC: a directory of `.subject` files for each split, loose or in GitHub's zip."""
    archive = _find_file(path, ".zip")
    inputs = [archive] if archive else sorted(path.rglob("*.subject"))
    if not inputs:
        return {}

    def write_splits(directory: Path) -> None:
        emails: dict[str, list[dict[str, str]]] = {}
        contents = _read_zipped_emails(archive) if archive else ((file, file.read_bytes()) for file in inputs)
        for name, content in contents:
            if split := parse_split_name(name.parent.name):
                emails.setdefault(split, []).append(_parse_email(name.stem, content.decode()))
        directory.mkdir()
        for split, rows in emails.items():
            write_jsonl(directory / f"{split}.jsonl", sorted(rows, key=lambda row: row["id"]))

    return find_splits(build_cache_entry(_get_release_directory(inputs, cache), write_splits))


def _parse_email(id: str, text: str) -> dict[str, str]:
    body, *fields = _AESLC_FIELD.split(text)
    return {"id": id, "body": body, **dict(zip(fields[::2], fields[1::2], strict=True))}


def _read_zipped_emails(archive: Path) -> Iterator[tuple[Path, bytes]]:
    with _open_zip(archive) as zip_file:
        yield from ((Path(name), zip_file.read(name)) for name in zip_file.namelist() if name.endswith(".subject"))


def _find_file(path: Path, *suffixes: str) -> Path | None:
    """`path` itself if it has one of these suffixes, or else the only file in it with such a suffix."""
    candidates = sorted(path.iterdir()) if path.is_dir() else [path]
    files = [file for file in candidates if file.suffix in suffixes and not file.name.startswith(("~$", "."))]
    if len(files) > 1:
        raise UserError(f"{path}: the release could be {files[0].name} or {files[1].name}; set data.path to the file")
    return files[0] if files else None


def _get_release_directory(inputs: list[Path], cache: Path) -> Path:
    digests = [(file.parts[-2:], compute_file_digest(file)) for file in inputs]
    return cache / "releases" / compute_digest(CACHE_VERSION, digests)


@contextmanager
def _open_zip(archive: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(archive) as zip_file:
            check_zip_size(archive, zip_file)
            yield zip_file
    except (zipfile.BadZipFile, zlib.error) as error:
        raise _create_archive_error(archive) from error


def _extract_zip(archive: Path, directory: Path) -> None:
    directory.mkdir()
    with _open_zip(archive) as zip_file:
        zip_file.extractall(directory, [name for name in zip_file.namelist() if parse_split_filename(Path(name))])


def _extract_7z(archive: Path, directory: Path) -> None:
    try:
        reader = libarchive.file_reader(str(archive))
    except (ImportError, OSError, AttributeError, TypeError) as error:  # All but the first: no shared library.
        raise UserError(
            f"{archive}: reading .7z needs `pip install 'sumlab[7z]'` and the system's libarchive; or extract it there"
        ) from error
    directory.mkdir()
    byte_count, limit = 0, get_expansion_limit(archive)
    try:
        with reader as entries:
            for entry in entries:
                check_expanded_size(archive, byte_count := byte_count + entry.size, limit)
                if entry.isfile and parse_split_filename(member := Path(entry.pathname)):
                    with (directory / member.name).open("xb") as file:
                        file.writelines(entry.get_blocks())
    except (libarchive.ArchiveError, FileExistsError) as error:
        raise _create_archive_error(archive) from error


def _create_archive_error(archive: Path) -> UserError:
    return UserError(f"{archive}: damaged, or not a {archive.suffix} archive; delete it and download it again")
