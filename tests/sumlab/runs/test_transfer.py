import json

import pytest

import sumlab
from sumlab.base.errors import UserError
from sumlab.base.files import read_json, write_jsonl
from sumlab.cli.main import main
from sumlab.data.splits import load_splits
from sumlab.runs.transfer import evaluate_run

ROWS = [
    {"source": "The ferry left at noon.", "summary": "A ferry left."},
    {"source": "The mill closed. " * 100, "summary": "It closed."},
]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return sumlab.run("gecsum/smoke", f"output_dir={tmp_path_factory.mktemp('runs') / 'run'}", "contrastive=null")


@pytest.fixture
def data_file(tmp_path):
    write_jsonl(tmp_path / "news.jsonl", ROWS)
    return tmp_path / "news.jsonl"


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def get_predictions(directory):
    return [row["prediction"] for row in directory.predictions]


def test_data_file_is_predicted_and_the_run_is_unchanged(run, data_file):
    original_files = read_files(run.path)
    result = evaluate_run(run.path, data_file)
    assert get_predictions(result) == sumlab.load(run.path).summarize([row["source"] for row in ROWS])
    assert read_json(result.path / "metrics.json")["truncation"] == {"test_sources": 0.5}
    assert original_files.items() <= read_files(run.path).items()
    assert evaluate_run(run.path, data_file).path == result.path


def test_own_data_reproduces_the_run(run):
    result = evaluate_run(run.path)
    assert (result.predictions, result.metrics) == (run.predictions, run.metrics)


def test_decoding_overrides_apply_and_get_their_own_directory(run):
    sources = [row["source"] for row in run.predictions]
    result = evaluate_run(run.path, None, "min_length=20", "decoding.max_length=24")
    assert get_predictions(result) == sumlab.load(run.path).summarize(sources, min_length=20, max_length=24)
    assert get_predictions(result) != get_predictions(run)
    assert result.path != evaluate_run(run.path).path


def test_config_supplies_data_and_decoding(run, data_file, tmp_path):
    config = tmp_path / "other.yaml"
    config.write_text(f"data: {{test: {data_file}, limit: {{test: 1}}}}\ndecoding: {{beams: 1}}\n")
    result = evaluate_run(run.path, config)
    assert len(result.predictions) == 1
    assert (result.config["decoding"]["beams"], result.config["decoding"]["max_length"]) == (1, 12)
    assert len(evaluate_run(run.path, "datasets/sample", "data.limit.test=3").predictions) == 3


def test_training_rows_in_the_new_data_are_counted(run, data_file):
    config = run.load_config()
    example = load_splits(config.data, config.cache)["train"][0]
    write_jsonl(data_file, [ROWS[0], {"source": example.source, "summary": "x"}])
    assert read_json(evaluate_run(run.path, data_file).path / "metrics.json")["overlap"]["train_rows"] == 1


def test_other_files_are_never_overwritten(run, data_file, tmp_path):
    (tmp_path / "origin.json").write_text("{}")
    original_files = read_files(tmp_path) | read_files(run.path)
    for output_directory in (run.path, tmp_path, data_file):
        with pytest.raises(UserError, match="is not the output of"):
            evaluate_run(run.path, data_file, f"output_dir={output_directory}")
    assert read_files(tmp_path) | read_files(run.path) == original_files


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("likelihood.lr=1", "'likelihood' cannot be set"),
        ("data.source=body", "no column 'body'"),
        ("metrics=[blue]", "bleu"),
    ],
)
def test_invalid_override_raises(run, data_file, override, message):
    with pytest.raises(UserError, match=message):
        evaluate_run(run.path, data_file, override)


def test_command_output_is_readable_by_evaluate_and_report(run, data_file, tmp_path, capsys):
    output_directory = str(tmp_path / "output")
    arguments = ["--on", str(data_file), f"output_dir={output_directory}", "--metrics", "rouge,repetition", "--json"]
    assert main(["evaluate", str(run.path), *arguments]) == 0
    scores = json.loads(capsys.readouterr().out)["metrics"]
    assert main(["evaluate", output_directory, "--metrics", "rouge,repetition", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["metrics"] == scores
    assert main(["report", output_directory, "-o", str(tmp_path / "report.html")]) == 0
    assert ROWS[0]["source"] in (tmp_path / "report.html").read_text()
