"""Candidates from a file, whichever system generated them."""

from pathlib import Path

from sumlab.base.errors import UserError
from sumlab.data.examples import Split
from sumlab.data.reading import read_records


def read_candidates(path: Path, split: Split) -> list[list[str]]:
    """The `candidates` of each example of `split`, matched by `source` if the file has that column, or else by `id`."""
    groups: dict[str, list[str]] = {}
    column = ""
    for record in read_records(path, ["candidates"]):
        column = column or ("source" if record.find_column("source") else "id")
        key, texts = record.get_text(column), record.get_texts("candidates")
        if not texts:
            raise UserError(f"{record.location}: 'candidates' holds no text")
        if column == "id" and key in groups:
            raise UserError(f"{record.location}: the id {key!r} occurs twice")
        groups.setdefault(key, texts)
    keys = [example.source if column == "source" else example.id for example in split]
    if missing := [index for index, key in enumerate(keys) if key not in groups]:
        raise UserError(
            f"{path} has no candidates for {len(missing):,} of {len(split):,} training examples,"
            f" such as id {split[missing[0]].id!r}"
        )
    return [groups[key] for key in keys]
