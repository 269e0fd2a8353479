"""Parquet, and Arrow IPC in its file (Feather) and stream formats."""

from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

import pyarrow as pa
lazy from pyarrow.parquet import ParquetFile

from sumlab.base.errors import UserError
from sumlab.data.examples import BATCH_ROWS
from sumlab.data.formats.compression import check_expanded_size, get_expansion_limit, get_format_suffix
from sumlab.data.records import Record

_ARROW_FILE_MAGIC = b"ARROW1"


def read_columnar(path: Path, columns: Sequence[str]) -> Iterator[Record]:
    row_numbers, byte_count, limit = count(1), 0, get_expansion_limit(path)
    try:
        for batch in _read_batches(path, limit):
            check_expanded_size(path, byte_count := byte_count + batch.nbytes, limit)
            for offset in range(0, len(batch), BATCH_ROWS):
                for row in batch.slice(offset, BATCH_ROWS).to_pylist():
                    yield Record(f"{path}, row {next(row_numbers)}", row)
    except (pa.ArrowException, OSError) as error:
        raise UserError(f"{path}: damaged, or not a {get_format_suffix(path)} file ({error})") from error


def _read_batches(path: Path, limit: int) -> Iterator[pa.RecordBatch]:
    with pa.OSFile(str(path)) as file:
        if get_format_suffix(path) == ".parquet":
            # Without a buffer, a whole row group is read at once, and that can be the whole file.
            parquet = ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
            group_sizes = [parquet.metadata.row_group(index).total_byte_size for index in range(parquet.num_row_groups)]
            check_expanded_size(path, sum(group_sizes), limit)
            # With dictionary encoding, every row of a batch can be as large as its row group.
            yield from parquet.iter_batches(min(BATCH_ROWS, limit // max([1, *group_sizes])))
        elif file.read_at(len(_ARROW_FILE_MAGIC), 0) == _ARROW_FILE_MAGIC:
            reader = pa.ipc.open_file(file)
            yield from map(reader.get_batch, range(reader.num_record_batches))
        else:
            file.seek(0)
            yield from pa.ipc.open_stream(file)
