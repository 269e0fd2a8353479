import gzip
import json

import pytest

from sumlab.base.errors import UserError
from sumlab.base.files import write_jsonl
from sumlab.cli.main import main
from sumlab.metrics.predictions import evaluate_files

ROWS = [
    {"id": "a", "source": "The cat sat down.", "references": ["A dog", "The cat"], "prediction": "The cat", "rank": 1},
    {"id": "b", "source": "It rained all day.", "references": ["Heavy rain"], "prediction": "Light rain"},
]


@pytest.fixture
def write_run(tmp_path):
    def write_file(name, rows=ROWS):
        write_jsonl(tmp_path / name / "predictions.jsonl", rows)
        return tmp_path / name

    return write_file


@pytest.fixture
def write_text(tmp_path):
    def write_file(name, content):
        (tmp_path / name).write_bytes(content.encode())
        return tmp_path / name

    return write_file


def test_run_directory_equals_its_predictions_file(write_run):
    directory = write_run("system")
    assert evaluate_files(directory) == evaluate_files(directory / "predictions.jsonl")
    result = evaluate_files(directory, metrics=["rouge", "novelty"])
    assert (result.metrics["rouge1"], result.metrics["novel1"]) == (75, 50)


@pytest.mark.parametrize(
    "content", ["a b\n\nc x\n", "a b\n\nc x", "\ufeffa b\r\n\r\nc x\r\n", "a b\n\nc x\n\n\n", "a\u2028b\n \nc\x85x\n"]
)
def test_line_endings_and_byte_order_marks(write_text, content):
    result = evaluate_files(write_text("system.txt", content), write_text("test.target", "a b\ne\nc d\n"))
    assert result.examples["rouge1"] == [100, 0, 50]
    assert result.empty == 1


def test_a_last_blank_line_with_a_reference_is_an_empty_prediction(write_text):
    assert evaluate_files(write_text("system", "a\n\n"), write_text("references", "a\nb\n\n")).examples["rouge1"] == [
        100,
        0,
    ]


def test_references_file_overrides_stored_references(write_run, write_text):
    assert evaluate_files(write_run("system"), write_text("references", "x\nlight rain\n")).examples["rouge1"] == [
        0,
        100,
    ]


def test_a_run_can_supply_the_references(write_run, write_text):
    assert evaluate_files(write_text("system", "a dog\nsun\n"), write_run("other")).examples["rouge1"] == [100, 0]


def test_a_baseline_is_paired_by_id(write_run):
    result = evaluate_files(write_run("system"), baseline=write_run("other", ROWS[::-1]))
    assert result.baseline == result.metrics


def test_a_text_baseline_is_paired_by_line(write_run, write_text):
    assert evaluate_files(write_run("system"), baseline=write_text("other", "a dog\nsun\n")).baseline["rouge1"] == 50


@pytest.mark.parametrize(
    ("change", "message"),
    [({"id": "c"}, "lacks id 'b'"), ({"source": "Sun"}, "'source' differs"), ({"references": ["Sun"]}, "example 2")],
)
def test_baseline_with_different_examples_raises(write_run, change, message):
    with pytest.raises(UserError, match=f"other examples.*{message}"):
        evaluate_files(write_run("system"), baseline=write_run("other", [ROWS[0], ROWS[1] | change]))


def test_a_baseline_run_must_have_the_references_of_a_text_file(write_run, write_text):
    system, other = write_text("system", "light rain\n"), write_run("other", ROWS[1:])
    assert evaluate_files(system, write_text("same", "heavy rain .\n"), baseline=other).baseline["rouge1"] == 50
    with pytest.raises(UserError, match="other examples"):
        evaluate_files(system, write_text("different", "sun\n"), baseline=other)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("system.txt", "a\nb\n", "system.txt has 2 rows but .*references has 3"),
        ("system.txt", "a\n\nb\n", "line 2 is blank"),
        ("system.txt", "", "is empty"),
        ("system.txt", '{"prediction": "a"}\n', r"end its name in \.jsonl"),
        ("system.jsonl", '{"predicted": "a"}\n' * 3, "has 'predicted'.; set --prediction-column"),
    ],
)
def test_invalid_file_raises(write_text, name, content, message):
    with pytest.raises(UserError, match=message):
        evaluate_files(write_text(name, content), write_text("references", "a\n\nb\n"))


def test_missing_references_or_predictions_raise(write_run, write_text):
    with pytest.raises(UserError, match="give --references"):
        evaluate_files(write_text("system.txt", "a\n"))
    with pytest.raises(UserError, match="line 2: no column 'references'"):
        evaluate_files(write_run("partial", [ROWS[0], {"id": "b", "source": "Sun", "prediction": "a"}]))
    with pytest.raises(UserError, match="the run has not finished"):
        evaluate_files(write_text("config.yaml", "").parent)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("gold.jsonl", '{"references": ["x", "a b"]}\n{"references": ["c e"]}\n'),
        ("gold.json", '[{"article": "x", "highlights": "a b"}, {"article": "y", "highlights": "c e"}]'),
        ("gold.csv", "Source,Summary\nx,a b\ny,c e\n"),
        ("gold.tsv", "reference\na b\nc e\n"),
        ("gold.target", "a b\nc e\n"),
    ],
)
def test_any_data_file_supplies_references(write_text, tmp_path, name, content):
    compressed = tmp_path / f"{name}.gz"
    compressed.write_bytes(gzip.compress(content.encode()))
    for path in (write_text(name, content), compressed):
        assert evaluate_files(write_text("system.txt", "a b\nc d\n"), path).examples["rouge1"] == [100, 50]


def test_source_file_with_target_supplies_references_and_sources(write_text):
    write_text("test.target", "a b\n")
    result = evaluate_files(
        write_text("system.txt", "a b\n"), write_text("test.source", "a x y\n"), ["rouge", "novelty"]
    )
    assert (result.metrics["rouge1"], result.metrics["novel1"]) == (100, 50)


def test_directories_of_documents_pair_by_file_name(write_text, tmp_path):
    for name, content in {"out/1.txt": "a\nb", "out/2.txt": "c", "gold/1.txt": "a b", "gold/2.txt": "d"}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        write_text(name, content)
    assert evaluate_files(tmp_path / "out", tmp_path / "gold").examples["rouge1"] == [100, 0]


def test_ambiguous_reference_columns_raise(write_text):
    system = write_text("system.txt", "a b\n")
    with pytest.raises(UserError, match="'summary' and 'target'; set --reference-column"):
        evaluate_files(system, write_text("gold.csv", "summary,target\na b,c\n"))
    gold = write_text("gold.jsonl", '{"summary": ["a", "b"]}')
    with pytest.raises(UserError, match="--summary-list"):
        evaluate_files(system, gold)
    assert evaluate_files(system, gold, summary_list="sentences").metrics["rouge1"] == 100
    assert evaluate_files(system, gold, summary_list="references").metrics["rouge1"] == pytest.approx(200 / 3)


@pytest.mark.parametrize(
    "option", [{"prediction_column": "typo"}, {"reference_columns": ["typo"]}, {"source_column": "typo"}]
)
def test_unknown_column_does_not_fall_back_to_the_default(write_run, option):
    with pytest.raises(UserError, match="has no column 'typo'"):
        evaluate_files(write_run("system"), **option)


def test_duplicate_ids_raise_unless_sources_identify_the_rows(write_run):
    rows = [row | {"id": "7"} for row in ROWS]
    assert evaluate_files(write_run("system", rows), baseline=write_run("other", rows)).identical_to_baseline == 2
    for other_rows in (rows[::-1], [{"id": "7", "references": ["a"]}] * 2):
        with pytest.raises(UserError, match="the id '7' 2 times"):
            evaluate_files(write_run("system", rows), write_run("other", other_rows))


def test_sources_file(write_text):
    system = write_text("system.txt", "a b\n")
    result = evaluate_files(
        system, system, ["novelty"], sources=write_text("in.csv", "body\na c\n"), source_column="body"
    )
    assert result.metrics["novel1"] == 50


def run_command(capsys, *arguments):
    assert main(["evaluate", *map(str, arguments)]) == 0
    return capsys.readouterr().out


def test_repeated_options_accumulate_or_are_rejected(write_text, capsys):
    system, first, second = (
        write_text("system.txt", "a\nb\n"),
        write_text("first.txt", "a\nx\n"),
        write_text("second.txt", "y\nb\n"),
    )
    options = ["--references", first, "--references", second, "--metrics", "rouge", "--metrics", "length", "--json"]
    scores = json.loads(run_command(capsys, system, *options))["metrics"]
    assert (scores["rouge1"], scores["length"]) == (100, 1)
    with pytest.raises(SystemExit):
        run_command(capsys, system, "--baseline", first, "--baseline", second)
    assert "--baseline may be given only once" in capsys.readouterr().err


def test_column_options(write_text, capsys):
    path = write_text("generated.csv", "summary,first,second\na b,x,a b\n")
    options = ["--prediction-column", "summary", "--reference-column", "first", "--reference-column", "second"]
    assert json.loads(run_command(capsys, path, *options, "--json"))["metrics"]["rouge1"] == 100
    with pytest.raises(UserError, match="has no references"):
        evaluate_files(path, prediction_column="summary")


def test_identical_predictions_are_reported(write_run, write_text, capsys):
    assert "All predictions are identical" in run_command(capsys, write_run("system"), "--baseline", write_run("other"))
    output = run_command(capsys, write_run("system"), "--baseline", write_text("other.txt", "The  cat\nsun\n"))
    assert "identical to the baseline: 1" in output
    assert "All predictions" not in output


def test_extractor_baseline_is_labelled(write_run, write_text, capsys):
    run, baseline = write_run("system"), write_run("system/baseline")
    write_text("system/baseline/metrics.json", '{"label": "extractor"}')
    for path in (baseline, baseline / "predictions.jsonl"):
        assert run_command(capsys, run, "--baseline", path).splitlines()[0].split()[-3] == "extractor"
    assert json.loads(run_command(capsys, run, "--baseline", baseline, "--json"))["baseline_label"] == "extractor"
    assert run_command(capsys, baseline).split()[1] == "extractor"
