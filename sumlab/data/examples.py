"""`Example`, and `Split`: a sequence of examples backed by an Arrow table."""

import operator
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import batched
from pathlib import Path
from typing import overload

import numpy as np
import pyarrow as pa
import xxhash
from numpy.typing import NDArray

from sumlab.base.files import compute_digest

SPLITS = ("train", "validation", "test")
BATCH_ROWS = 256
EMPTY_SOURCE_HASH = 0

# The last three columns give a split's fingerprint, duplicates and empty rows without reading any text.
_SCHEMA = pa.schema(
    {
        "id": pa.large_string(),
        "source": pa.large_string(),
        "references": pa.list_(pa.large_string()),
        "hash": pa.uint64(),
        "source_hash": pa.uint64(),
        "complete": pa.bool_(),
    }
)


@dataclass(frozen=True)
class Example:
    """A document and its reference summaries."""

    id: str
    source: str
    references: tuple[str, ...]

    @property
    def summary(self) -> str:
        """The first reference, or "" if there is none."""
        return self.references[0] if self.references else ""


class Split(Sequence[Example]):
    """Examples in a fixed order, with fast random access. Slices and selections are views, and copy no text."""

    def __init__(self, table: pa.Table, row_indices: NDArray[np.intp] | None = None) -> None:
        self._table = table
        self._row_indices = np.arange(table.num_rows) if row_indices is None else row_indices
        self._columns = table.select(["id", "source", "references"]).columns

    @classmethod
    def from_examples(cls, examples: Iterable[Example]) -> Split:
        """A split in memory."""
        return cls(pa.Table.from_batches(_build_record_batches(examples), _SCHEMA))

    @classmethod
    def from_file(cls, path: Path) -> Split:
        """Memory-map a file that `write_examples` wrote."""
        return cls(pa.ipc.open_file(pa.memory_map(str(path))).read_all())

    @cached_property
    def fingerprint(self) -> str:
        """A cache key that depends only on the examples and their order."""
        return xxhash.xxh3_128_hexdigest(self._table["hash"].to_numpy()[self._row_indices].tobytes())

    @property
    def is_complete(self) -> NDArray[np.bool_]:
        """For each example, whether it has both a source and a summary."""
        return self._table["complete"].to_numpy()[self._row_indices]

    @property
    def source_hashes(self) -> NDArray[np.uint64]:
        """For each example, a hash of its source that ignores case and whitespace."""
        return self._table["source_hash"].to_numpy()[self._row_indices]

    def select(self, indices: Iterable[int]) -> Split:
        """The examples at these indices, in this order."""
        return Split(self._table, self._row_indices[np.fromiter(indices, np.intp)])

    def __len__(self) -> int:
        return len(self._row_indices)

    @overload
    def __getitem__(self, index: int) -> Example: ...
    @overload
    def __getitem__(self, index: slice) -> Split: ...
    def __getitem__(self, index: int | slice) -> Example | Split:
        if isinstance(index, slice):
            return Split(self._table, self._row_indices[index])
        row = int(self._row_indices[operator.index(index)])
        id, source, references = (column[row].as_py() for column in self._columns)
        return Example(id, source, tuple(references))

    def __repr__(self) -> str:
        return f"Split({len(self):,} examples)"


def write_examples(path: Path, examples: Iterable[Example]) -> None:
    """Stream examples into an Arrow file."""
    with path.open("wb") as file, pa.ipc.new_file(file, _SCHEMA) as writer:
        for batch in _build_record_batches(examples):
            writer.write_batch(batch)


def _build_record_batches(examples: Iterable[Example]) -> Iterator[pa.RecordBatch]:
    rows = (
        {
            **vars(example),
            "hash": int(compute_digest(example.id, example.source, example.references)[:16], 16),
            "source_hash": _hash_source(example.source),
            "complete": bool(example.source and example.summary),
        }
        for example in examples
    )
    return (pa.RecordBatch.from_pylist(list(batch), _SCHEMA) for batch in batched(rows, BATCH_ROWS, strict=False))


def _hash_source(source: str) -> int:
    normalized = " ".join(source.lower().split())
    return xxhash.xxh3_64_intdigest(normalized.encode()) if normalized else EMPTY_SOURCE_HASH
