"""UTF-8 text: lines, line-aligned files, and directories with one document per file."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import zip_longest
from pathlib import Path

from sumlab.base.errors import UserError, suggest_name
from sumlab.data.formats.compression import COMPRESSION_SUFFIXES, get_format_suffix, open_text, strip_compression_suffix
from sumlab.data.records import MAX_CHARACTERS, Record, is_unicode


def stream_lines(path: Path, max_length: int = MAX_CHARACTERS, *, universal_newlines: bool = False) -> Iterator[str]:
    """A file's lines, with line endings converted to LF and without a byte-order mark.

    A lone CR ends a line only with `universal_newlines`, or in a file that contains no LF.
    """
    require_file(path)
    if not universal_newlines and path.is_file():  # A pipe can be read only once.
        with open_text(path, "\n") as file:
            universal_newlines = not file.readline(max_length + 2).endswith("\n")
    with open_text(path, None if universal_newlines else "\n") as file:
        for number, line in enumerate(iter(partial(file.readline, max_length + 2), ""), 1):
            if not is_unicode(line):
                raise UserError(f"{path}, line {number}: not UTF-8 text; save the file as UTF-8")
            if "\0" in line:
                raise UserError(f"{path}, line {number}: a NUL byte, as in UTF-16; remove it, or save as UTF-8")
            content = line.rstrip("\r\n") if line.endswith("\n") else line
            if len(content) > max_length:
                raise UserError(f"{path}, line {number}: exceeds the limit of {max_length:,} characters per line")
            yield content + "\n" if line.endswith("\n") else content


def read_text(path: Path, max_length: int) -> str:
    """A whole file, validated as in `stream_lines`."""
    lines, length = [], 0
    for line in stream_lines(path, max_length, universal_newlines=True):
        lines.append(line)
        if (length := length + len(line)) > max_length:
            raise UserError(f"{path}: exceeds the limit of {max_length:,} characters")
    return "".join(lines)


def require_file(path: Path) -> None:
    if path.is_dir():
        raise UserError(f"{path} is a directory, not a file")
    if not path.exists():
        raise UserError(f"{path}: no such file")


def find_target_file(path: Path) -> Path | None:
    """The `.target` file of a `.source` file. Either may be compressed; equal compression is preferred."""
    if get_format_suffix(path) != ".source":
        return None
    base = strip_compression_suffix(path)
    suffixes = (path.name.removeprefix(base.name), "", *COMPRESSION_SUFFIXES)
    candidates = [base.with_suffix(f".target{suffix}") for suffix in suffixes]
    return next(filter(Path.exists, candidates), candidates[0])


def read_aligned(path: Path, columns: Sequence[str]) -> Iterator[Record]:
    """Each line as a `source`, with the same line of the `.target` file as its `summary` if `columns` has that."""
    if "summary" not in columns:
        for number, source in enumerate(stream_lines(path), 1):
            yield Record(f"{path}, line {number}", {"source": source})
        return
    target = find_target_file(path)
    if target is None:
        stem = strip_compression_suffix(path).stem
        raise UserError(f"{path} holds no summaries; name it {stem}.source and put them in {stem}.target")
    for number, (source, summary) in enumerate(zip_longest(stream_lines(path), stream_lines(target)), 1):
        if source is None or summary is None:
            if not (source or summary or "").strip():  # a blank line past the other file's end
                continue
            source_count, summary_count = (sum(1 for _ in stream_lines(file)) for file in (path, target))
            raise UserError(f"{path} has {source_count:,} lines but {target} has {summary_count:,}")
        yield Record(f"{path}, line {number}", {"source": source, "summary": summary})


def list_documents(directory: Path) -> dict[str, Path]:
    """The non-hidden `.txt` files under `directory`, sorted by id: the relative path without its suffixes."""
    documents: dict[str, Path] = {}
    for path in directory.rglob("*"):
        relative = strip_compression_suffix(path.relative_to(directory))
        if get_format_suffix(path) == ".txt" and path.is_file() and not any(part[0] == "." for part in relative.parts):
            document_id = relative.with_suffix("").as_posix()
            if documents.setdefault(document_id, path) != path:
                raise UserError(f"{documents[document_id]} and {path} have the same id {document_id!r}; remove one")
    return dict(sorted(documents.items()))


def find_column_directories(directory: Path, columns: Sequence[str]) -> dict[str, Path]:
    """The directory of each column. If `source` is the only column and has no subdirectory, it is `directory`."""
    children = Record(str(directory), {path.name: path for path in sorted(directory.iterdir()) if path.is_dir()})
    if list(columns) == ["source"] and not children.find_column("source"):
        return {"source": directory}
    for column in columns:
        if not children.find_column(column):
            remedy = suggest_name(column, children) if children else "each column needs a subdirectory of .txt files"
            raise UserError(f"{directory}: no subdirectory {column!r}; {remedy}")
    return {column: children.get_cell(column) for column in columns}


def read_documents(directory: Path, columns: Sequence[str]) -> Iterator[Record]:
    """One record per `.txt` file. With several columns, files with equal names in their subdirectories are paired."""
    directories = find_column_directories(directory, columns or ["source"])
    documents = {column: list_documents(path) for column, path in directories.items()}
    document_ids = sorted(set().union(*documents.values()))
    if not document_ids:
        raise UserError(f"{directory} is a directory with no .txt files")
    for column, paths in documents.items():
        if missing_ids := [document_id for document_id in document_ids if document_id not in paths]:
            raise UserError(f"{directories[column]} lacks {missing_ids[0]}.txt ({len(missing_ids):,} missing in all)")
    for document_id in document_ids:
        cells = {column: read_text(paths[document_id], MAX_CHARACTERS) for column, paths in documents.items()}
        yield Record(f"{directory}, document {document_id!r}", {"id": document_id} | cells)
