"""A distributed map over batches of examples, cached on disk batch by batch.

Tokens, rankings, candidates and predictions are all computed this way, so all are cached, resumable and memory-mapped.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import xxhash

from sumlab.base.cache import locate_cache_entry
from sumlab.base.files import compute_digest, write_atomically
from sumlab.base.sources import compute_code_digest, compute_package_digest
from sumlab.runtime import distributed
from sumlab.runtime.progress import create_progress_bar

Row = dict[str, Any]
CHECKSUM_SIZE = 8


class LazySequence[Item](Sequence[Item]):
    """A sequence whose items are computed on access."""

    def __init__(self, length: int, get_item: Callable[[int], Item]) -> None:
        self._indices, self._get_item = range(length), get_item

    def __len__(self) -> int:
        return len(self._indices)

    def __getitem__(self, index: Any) -> Any:
        return (
            [*map(self._get_item, self._indices[index])]
            if isinstance(index, slice)
            else self._get_item(self._indices[index])
        )


def get_cache_entry(cache: Path, kind: str, *key_parts: Any) -> Path:
    """The directory of the result that sumlab's source and `key_parts` determine.

    A part is a JSON-like value, or a callable (a function, a class or a model), which stands for its source code.
    """
    values = [compute_code_digest(part) if callable(part) else part for part in key_parts]
    return locate_cache_entry(cache, kind, compute_digest(compute_package_digest(), *values))


def map_cached_batches(
    entry: Path, batches: Sequence[Sequence[int]], process_batch: Callable[[Sequence[int]], list[Row]], label: str
) -> Sequence[Row]:
    """One row for each example, in the examples' order. Only missing or corrupt batches are processed.

    `batches` holds each index once, and is the same on every process.
    """
    files = [entry / f"{compute_digest(list(batch))}.arrow" for batch in batches]
    local_batches = list(zip(batches, files, strict=True))[distributed.get_rank() :: distributed.get_world_size()]
    missing = [(batch, file) for batch, file in local_batches if not _is_intact(file)]
    with create_progress_bar(label, sum(len(batch) for batch, _ in missing), "doc") as progress_bar:
        for batch, file in missing:
            _write_table(file, pa.Table.from_pylist(process_batch(batch)))
            progress_bar.update(len(batch))
    distributed.barrier()

    tables = [pa.ipc.open_file(_map_file(file)[:-CHECKSUM_SIZE]).read_all() for file in files]
    locations = np.empty((sum(map(len, batches)), 2), dtype=np.int64)
    for batch_index, batch in enumerate(batches):
        locations[list(batch)] = [(batch_index, offset) for offset in range(len(batch))]
    return LazySequence(
        len(locations), lambda index: tables[locations[index, 0]].slice(locations[index, 1], 1).to_pylist()[0]
    )


def _write_table(file: Path, table: pa.Table) -> None:
    """Write an Arrow file followed by its checksum."""
    stream = pa.BufferOutputStream()
    with pa.ipc.new_file(stream, table.schema) as writer:
        writer.write_table(table)
    content = stream.getvalue().to_pybytes()
    with write_atomically(file) as temporary_path:
        temporary_path.write_bytes(content + xxhash.xxh3_64_digest(content))


def _is_intact(file: Path) -> bool:
    if not file.exists():
        return False
    content = memoryview(_map_file(file))
    return xxhash.xxh3_64_digest(content[:-CHECKSUM_SIZE]) == bytes(content[-CHECKSUM_SIZE:])


def _map_file(file: Path) -> pa.Buffer:
    # The buffer keeps the mapping alive; closing the file keeps thousands of batches under the open-file limit.
    with pa.memory_map(str(file)) as source:
        return source.read_buffer()
