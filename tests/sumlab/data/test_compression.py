import gzip
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pytest

from sumlab.base.errors import UserError
from sumlab.data.config import DataConfig
from sumlab.data.examples import Example
from sumlab.data.formats import compression
from sumlab.data.reading import read_examples, read_lines, read_records
from sumlab.data.splits import load_splits

CONTENTS = {
    "a.csv": "source,summary\né,b\n",
    "a.tsv": "source\tsummary\né\tb\n",
    "a.json": '[{"source": "é", "summary": "b"}]',
    "a.jsonl": '{"source": "é", "summary": "b"}\n',
    "a.source": "é\n",
    "a.target": "b\n",
}


def write_compressed(path, text):
    """Compress with Arrow's codecs, which are independent of the standard library's readers."""
    with pa.output_stream(path) as stream:
        stream.write(text.encode())
    return path


@pytest.mark.parametrize("suffix", [".gz", ".bz2", ".zst"])
def test_every_text_format_is_read_compressed(tmp_path, suffix):
    *paths, target = (write_compressed(tmp_path / f"{name}{suffix}", text) for name, text in CONTENTS.items())
    for path in paths:
        assert list(read_examples(path, "source", "summary")) == [Example("1", "é", ("b",))]
    assert read_lines(target) == ["b"]
    target.write_bytes(target.read_bytes()[:-3])
    with pytest.raises(UserError, match="cannot be read"):
        read_lines(target)


def test_compressed_splits_are_found_in_a_directory(tmp_path, cache):
    for name in ("train-00000-of-00002", "train-00001-of-00002", "dev", "test"):
        write_compressed(tmp_path / f"{name}.csv.gz", f"source,summary\n{name},b\n")
    (tmp_path / "test.csv").write_text("source,summary\nuncompressed,b\n")
    splits = load_splits(DataConfig(path=str(tmp_path)), cache)
    assert [len(split) for split in splits.values()] == [2, 1, 1]
    assert splits["test"][0].source == "uncompressed"


def test_a_decompression_bomb_is_rejected_before_any_line_is_read(tmp_path):
    (tmp_path / "a.txt.gz").write_bytes(gzip.compress(b"\n" * 1_000_000) * 3_000)
    with pytest.raises(UserError, match="expands to more than"):
        next(read_records(tmp_path / "a.txt.gz"))


@pytest.mark.parametrize("name", ["a.parquet", "a.feather", "padded.xlsx", "sparse.xlsx"])
def test_binary_formats_have_an_expansion_limit(tmp_path, monkeypatch, name):
    path, table = tmp_path / name, pa.table({"source": ["a" * 100_000] * 100})
    if name == "a.parquet":
        pa.parquet.write_table(table, path)
    elif name == "a.feather":
        pa.feather.write_feather(table, path, compression="zstd")
    else:
        workbook = openpyxl.Workbook()
        workbook.active["A1"] = "source"
        for row_number in range(2, 10):
            workbook.active.cell(row_number, 16_000 if name == "sparse.xlsx" else 1, "a")
        workbook.save(path)
    if name == "padded.xlsx":
        with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("padding.xml", " " * 10_000_000)
    assert next(read_records(path, ["source"]))
    monkeypatch.setattr(compression, "MIN_EXPANSION_LIMIT", 0)
    monkeypatch.setattr(compression, "MAX_EXPANSION_RATIO", 10)
    with pytest.raises(UserError, match="expands to more than"):
        list(read_records(path, ["source"]))
