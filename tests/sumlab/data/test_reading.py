import csv
import datetime
import json
import random

import openpyxl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pytest

from sumlab.base.errors import UserError
from sumlab.data.examples import Example
from sumlab.data.formats import objects
from sumlab.data.reading import read_examples, read_lines, read_records
from sumlab.data.records import MAX_CHARACTERS

HEADER = ["text", "short summary"]


def write_table(path, rows):
    """Write a header and rows with the usual library for the format."""
    records = [dict(zip(rows[0], row, strict=False)) for row in rows[1:]]
    if path.suffix == ".xlsx":
        workbook = openpyxl.Workbook()
        for row in rows:
            workbook.active.append(row)
        workbook.save(path)
    elif path.suffix == ".parquet":
        pa.parquet.write_table(pa.Table.from_pylist(records), path)
    elif path.suffix in (".feather", ".arrow"):
        pa.feather.write_feather(pa.Table.from_pylist(records), path, chunksize=280)
    elif path.suffix == ".json":
        path.write_text(json.dumps(records))
    elif path.suffix == ".jsonl":
        path.write_text("".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records), "utf-8")
    else:
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, delimiter="\t" if path.suffix == ".tsv" else ",").writerows(rows)
    return path


def write_file(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def read_pairs(path):
    return [[example.source, example.summary] for example in read_examples(path, *HEADER)]


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".json", ".jsonl", ".parquet", ".feather", ".arrow"])
def test_text_round_trip_in_every_format(tmp_path, suffix):
    rng = random.Random(0)
    pieces = ["NASA", "é", "中", "😀", ",", ";", "\t", "|", '"', "'", "\n", "\n\n", " ", "\\", "\u2028", "<mask>"]
    rows = [["".join(rng.choices(pieces, k=9)).strip() for _ in HEADER] for _ in range(300)]
    rows += [["x", text] for text in ("NA", "null", "None", "007", "1.50", "TRUE", "2024-01-02")]
    assert read_pairs(write_table(tmp_path / f"a{suffix}", [HEADER, *rows])) == rows


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("bom.csv", '\ufefftext,short summary\n"a, b\nc",d\n'),
        ("crlf.csv", 'text,short summary\r\n"a, b\r\nc",d\r\n'),
        ("semicolons.csv", 'text;short summary\n"a, b\nc";d'),
        ("hint.csv", 'sep=;\ntext;short summary\n"a, b\nc";d'),
        ("blank_rows.csv", '\ntext,short summary\n,\n"a, b\nc",d\n \n\n'),
        ("title.csv", 'Export, May; final\n\ntext,short summary\n"a, b\nc",d\n'),
        ("names.CSV", ' TEXT , Short_Summary\n"a, b\nc", d\n'),
        ("pandas_index.csv", ',text,short summary\n0,"a, b\nc",d\n'),
        ("header_twice.csv", 'text,short summary\n"a, b\nc",d\n\ufefftext,short summary\n'),
        ("crlf.jsonl", '\ufeff{"Text": "a, b\\r\\nc", "short summary": "d"}\r\n\r\n'),
        ("sentences.jsonl", '{"text": ["a, b", "c"], "short summary": ["d"]}'),
        ("keyed.json", '{"k": {"text": "a, b\\nc", "short summary": "d"}}'),
        ("pandas.json", '{"text": {"0": "a, b\\nc"}, "short summary": {"0": "d"}}'),
        ("single.json", '{"text": ["a, b", "c"], "short summary": "d"}'),
        ("tokens.json", '[{"text": [["a,", "b"], [], ["c"]], "short summary": [["d"]]}]'),
        ("wrapped.json", '{"version": 1, "data": [{"text": "a, b\\nc", "short summary": "d"}]}'),
    ],
)
def test_format_variants_give_the_same_example(tmp_path, name, content):
    assert read_pairs(write_file(tmp_path / name, content)) == [["a, b\nc", "d"]]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "text,short summary\na,b\ncafé,c".encode("cp1252"), "a.csv, line 3: not UTF-8"),
        ("a.csv", "text,short summary".encode("utf-16"), "line 1: not UTF-8"),
        ("a.csv", "text,short summary".encode("utf-16-le"), "line 1: a NUL byte"),
        ("a.csv", "text,short summary\na, b,c", "row 2: 3 cells, but the header in row 1 has 2"),
        ("a.csv", "text,short summary\na\nb,c", "row 2: 1 cells"),
        ("a.csv", 'text,short summary\na,b\nc,"d\ne,f', "row 3: unexpected end of data"),
        ("a.csv", "text,short sumary\na,b", "no column 'short summary'; did you mean 'short sumary'"),
        ("a.csv", "text,text,short summary\na,b,c", "two columns are named 'text'"),
        ("a.csv", "Text,TEXT,short summary\na,b,c", "could be 'Text' or 'TEXT'"),
        ("a.jsonl", '\n{"text": "a"', "line 2, character 13: not valid JSON Lines"),
        ("a.jsonl", '{"text": "a", "text": "b"}', "line 1: an object has the key 'text' twice"),
        ("a.jsonl", '{"text": "a", "short summary": 1.50}', "line 1: 'short summary' holds 1.5, which is not text"),
        ("a.jsonl", '{"text": "a\\ud83d", "short summary": "b"}', "line 1: 'text' holds half of a surrogate pair"),
        ("a.jsonl", '{"text": "a", "short summary": ["b", "c"]}', "line 1: .* set summary_list"),
        ("a.json", '["a"]', "item 1: expected an object"),
        ("a.json", '{"text": ["a"], "short summary": ["b"]}', "expected one list of objects"),
        ("a.xlsx", "text", "not an xlsx workbook"),
        ("a.parquet", "text", "not a .parquet file"),
        ("a.tsv", 'text\tshort summary\n"a\tb\nc\td\n5"\te', "row 2: ambiguous quote"),
        ("a.csv.gz", "text", "cannot be read as a .gz file"),
        ("a.parquet.gz", "text", "decompress it first"),
        ("a.txt", "text", "holds no summaries"),
        ("a.source", "text", "a.target: no such file"),
        ("a.pkl", "text", "unknown format"),
    ],
)
def test_invalid_files_are_rejected_with_the_cause(tmp_path, name, content, message):
    with pytest.raises(UserError, match=message):
        read_pairs(write_file(tmp_path / name, content))


def test_rows_above_the_header_are_reported(tmp_path, caplog):
    read_pairs(write_file(tmp_path / "a.csv", "Title\ntext,short summary\na,b"))
    assert "a.csv, row 1: skipped" in caplog.text


def test_json_lines_with_json_suffix(tmp_path):
    assert read_pairs(write_file(tmp_path / "a.json", '{"text": "a", "short summary": "b"}\n' * 2)) == [["a", "b"]] * 2


@pytest.mark.parametrize("suffix", [".csv", ".jsonl"])
def test_document_length_is_limited(tmp_path, suffix):
    path = tmp_path / f"a{suffix}"
    assert len(read_pairs(write_table(path, [HEADER, ["a" * MAX_CHARACTERS, "b"]]))[0][0]) == MAX_CHARACTERS
    with pytest.raises(UserError, match=r"(row 2|line 1): .*limit"):
        read_pairs(write_table(path, [HEADER, ["a" * (MAX_CHARACTERS + 1), "b"]]))


def test_an_oversized_json_list_is_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr(objects, "MAX_JSON_BYTES", 10)
    with pytest.raises(UserError, match="save it as JSON Lines"):
        read_pairs(write_table(tmp_path / "a.json", [HEADER, ["a", "b"]]))


def test_workbook_with_a_title_escapes_and_other_sheets(tmp_path):
    path = write_table(tmp_path / "a.xlsx", [["Title"], [], [None, *HEADER], [None, "a_x000D_\nb", 7, "a note"]])
    workbook = openpyxl.load_workbook(path)
    workbook.create_sheet("Notes", 0).append(["Read me"])
    workbook.save(path)
    assert read_pairs(path) == [["a\nb", "7"]]

    workbook.create_sheet("More").append(HEADER)
    workbook.save(path)
    with pytest.raises(UserError, match="sheet 'Sheet' or 'More'"):
        read_pairs(path)


@pytest.mark.parametrize(
    ("value", "number_format"),
    [(datetime.date(2024, 3, 1), "d-mmm"), (7, "000"), (True, "General"), ("== Closed ==", "General"), ("#NAME?", "@")],
)
def test_non_text_workbook_cells_are_rejected(tmp_path, value, number_format):
    path = write_table(tmp_path / "a.xlsx", [HEADER, ["a", value]])
    workbook = openpyxl.load_workbook(path)
    workbook.active["B2"].number_format = number_format
    workbook.save(path)
    with pytest.raises(UserError, match=r"row 2: 'short summary' holds .* not text"):
        read_pairs(path)


def test_several_references(tmp_path):
    path = write_file(tmp_path / "a.jsonl", '{"id": 7, "source": "s", "a": "x", "b": null, "c": ["y", "z"]}')
    for summary, summary_list, references in [
        (["b", "a"], None, ("x",)),
        ("b", None, ("",)),
        (["a", "c"], "references", ("x", "y", "z")),
        (["a", "c"], "sentences", ("x", "y\nz")),
        (None, None, ()),
    ]:
        assert list(read_examples(path, None, summary, summary_list=summary_list)) == [Example("7", "s", references)]


def test_source_column_is_inferred_or_required(tmp_path, caplog):
    [example] = read_examples(write_file(tmp_path / "one.csv", "text\na; b\n"), None, None)
    assert example.source == "a; b"
    assert "named 'text'" in caplog.text
    with pytest.raises(UserError, match="one of 'text', 'title'"):
        list(read_examples(write_file(tmp_path / "two.csv", "text;title\na;b\n"), None, None))
    with pytest.raises(UserError, match="line 2: no column 'source'"):
        list(read_examples(write_file(tmp_path / "gap.jsonl", '{"id": 1, "source": "a"}\n{"id": 2}'), None, None))


def test_plain_lines_stay_aligned(tmp_path):
    path = write_file(tmp_path / "a.source", "\ufeffa\u2028b\fc\r\n\r\nd")
    assert read_lines(path) == ["a\u2028b\fc", "", "d"]
    assert [example.source for example in read_examples(path, None, None)] == read_lines(path)
    write_file(tmp_path / "a.target", "x\ny\nz\n")
    assert read_pairs(path) == [["a\u2028b\fc", "x"], ["", "y"], ["d", "z"]]
    write_file(tmp_path / "a.target", "x\ny\nz\n\n  \n")
    assert read_pairs(path) == [["a\u2028b\fc", "x"], ["", "y"], ["d", "z"]]
    write_file(tmp_path / "a.target", "x\ny\n")
    with pytest.raises(UserError, match=r"has 3 lines but .* has 2"):
        read_pairs(path)


def test_records_have_raw_values_and_a_location(tmp_path):
    [record] = read_records(write_file(tmp_path / "a.jsonl", '\n{"score": 1.5}\n'))
    assert record == {"score": 1.5}
    assert record.location.endswith("a.jsonl, line 2")


def test_json_keys_are_ids_unless_the_object_has_one(tmp_path):
    path = write_file(tmp_path / "a.json", '{"x": {"source": "a"},\n"y": {"ID": 7, "source": "b"}}')
    assert list(read_examples(path, None, None)) == [Example("x", "a", ()), Example("7", "b", ())]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ('"No," she said.\tb\nc\t"d"', [['"No," she said.', "b"], ["c", '"d"']]),
        ('"Unclosed\tb\nc\td', [['"Unclosed', "b"], ["c", "d"]]),
        ('"a\tb"', [['"a', 'b"']]),
        ('"""No,"" she said."\tb', [['"No," she said.', "b"]]),
        ('"a\nb"\tc', [["a\nb", "c"]]),
    ],
)
def test_tsv_quotes_are_text_unless_the_file_is_quoted(tmp_path, rows, expected):
    assert read_pairs(write_file(tmp_path / "a.tsv", f"text\tshort summary\n{rows}\n")) == expected


def test_a_lone_carriage_return_ends_a_line_only_without_line_feeds(tmp_path):
    write_file(tmp_path / "a.target", "x\r\r\ny\rz\r\r\n")
    assert read_pairs(write_file(tmp_path / "a.source", "a\rb\nc\n")) == [["a\nb", "x"], ["c", "y\nz"]]
    assert read_lines(write_file(tmp_path / "mac.txt", "a\rb\r")) == ["a", "b"]


def test_line_length_is_limited(tmp_path):
    assert read_lines(write_file(tmp_path / "a.txt", "a" * MAX_CHARACTERS + "\r\nb"))[1] == "b"
    with pytest.raises(UserError, match="line 2: exceeds the limit of 5,000,000"):
        read_lines(write_file(tmp_path / "a.txt", "a\n" + "b" * (MAX_CHARACTERS + 1)))


def test_a_directory_of_documents(tmp_path):
    for name, text in {"b.txt": "B\r\nb", "news/a.TXT": "A", "._b.txt": "\0", "notes.md": "x"}.items():
        for column in ("text", "Short_Summary"):
            (tmp_path / column / name).parent.mkdir(parents=True, exist_ok=True)
            write_file(tmp_path / column / name, text + column[0])
    expected = [Example("b", "B\nbt", ()), Example("news/a", "At", ())]
    assert list(read_examples(tmp_path / "text", None, None)) == list(read_examples(tmp_path, "text", None)) == expected
    assert read_pairs(tmp_path) == [["B\nbt", "B\nbS"], ["At", "AS"]]
    with pytest.raises(UserError, match="no subdirectory 'txet'; did you mean 'text'"):
        list(read_examples(tmp_path, "txet", None))
    (tmp_path / "Short_Summary/b.txt").unlink()
    with pytest.raises(UserError, match=r"Short_Summary lacks b\.txt"):
        read_pairs(tmp_path)
