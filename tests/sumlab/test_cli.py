import json
import subprocess
import sys
from pathlib import Path

import pytest

import sumlab
from sumlab.cli.main import main

IMPORT_CHECK_SCRIPT = """
import sys
from sumlab.cli.main import main
try:
    status = main(sys.argv[1:])
except SystemExit as system_exit:
    status = system_exit.code
print(status, sorted({"torch", "transformers"} & set(sys.modules)))
"""


@pytest.fixture(autouse=True)
def use_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sumlab.runtime.process.configure_process", lambda: None)
    Path("mine.csv").write_text('Question;Short\n"The tap drips.\nFix it.";NA\nThe café is shut.;007\n')


def run_in_new_process(*arguments):
    result = subprocess.run([sys.executable, "-c", IMPORT_CHECK_SCRIPT, *arguments], capture_output=True, text=True)
    return result.stdout.splitlines()[-1], result.stderr


def test_help_and_rouge_do_not_import_torch():
    Path("a.txt").write_text("The cat sat.\n")
    assert run_in_new_process("--help")[0] == "0 []"
    assert run_in_new_process("evaluate", "a.txt", "--references", "a.txt")[0] == "0 []"


def test_a_data_error_is_one_line_before_any_model_loads():
    status, errors = run_in_new_process(
        "run", "gecsum/default", "data={train: mine.csv, source: questoin, summary: short}"
    )
    assert status == "1 ['torch']"
    assert len(errors.splitlines()) == 1
    assert "did you mean 'Question'" in errors


def test_run_summarize_and_evaluate(capsys):
    assert main(["run", "gecsum/smoke", "output_dir=run"]) == 0
    assert "baseline" in capsys.readouterr().out
    assert main(["summarize", "run", "mine.csv", "--source", "question", "-o", "out.jsonl", "beams=2"]) == 0
    written = [json.loads(line)["prediction"] for line in Path("out.jsonl").read_text().splitlines()]
    assert written == sumlab.load("run").summarize(["The tap drips.\nFix it.", "The café is shut."], beams=2)
    assert main(["evaluate", "run/predictions.jsonl", "--json"]) == 0
    stored = json.loads(Path("run/metrics.json").read_text())["metrics"]
    assert json.loads(capsys.readouterr().out)["metrics"]["rouge1"] == stored["rouge1"] > 0


def test_data_show_and_stats(capsys):
    assert main(["data", "show", "mine.csv", "--source", "question", "--summary", "short"]) == 0
    assert [*map(json.loads, capsys.readouterr().out.splitlines())] == [
        {"id": "1", "source": "The tap drips.\nFix it.", "summary": "NA"},
        {"id": "2", "source": "The café is shut.", "summary": "007"},
    ]
    assert main(["data", "stats", "gecsum/smoke", "model.max_source_tokens=4"]) == 0
    assert json.loads(capsys.readouterr().out)["truncated"] == {"train": 1, "validation": 1, "test": 1}


@pytest.mark.parametrize("abstractor", ["gru", "null"])
def test_data_stats_does_not_load_an_unused_model(abstractor, capsys):
    assert main(["data", "stats", "sentmask/smoke", f"abstractor={abstractor}", "model.name=./missing"]) == 0
    assert [*json.loads(capsys.readouterr().out)] == ["train", "validation", "test", "overlap"]


def test_a_copied_config_stands_alone(capsys):
    assert main(["config", "copy", "gecsum/meqsum", "copy.yaml"]) == 0
    assert main(["config", "show", "copy.yaml", "seed=5"]) == 0
    assert {"seed: 5", "output_dir: runs/copy", "  corpus: meqsum"} <= set(capsys.readouterr().out.splitlines())


@pytest.mark.parametrize(
    "arguments",
    [["config", "copy", "gecsum/default", "mine.csv"], ["summarize", "run", "mine.csv", "-o", "./mine.csv"]],
)
def test_a_users_file_is_not_overwritten(arguments):
    before = Path("mine.csv").read_text()
    assert main(arguments) == 1
    assert Path("mine.csv").read_text() == before


def test_running_out_of_memory_says_what_to_set(monkeypatch, capsys):
    import torch

    monkeypatch.setattr(sumlab, "run", lambda *_: torch.empty(2**60, dtype=torch.uint8))
    assert main(["run", "gecsum/smoke"]) == 1
    assert "machine.checkpoint_activations=true" in capsys.readouterr().err


def test_summaries_in_a_csv_are_never_formulas():
    sumlab.run("sentmask/smoke", "extractor.name=lead", "abstractor=null", "output_dir=lead")
    Path("in.txt").write_text("=1+1\n\nHello, you.\n")
    assert main(["summarize", "lead", "in.txt", "-o", "out.csv"]) == 0
    rows = Path("out.csv").read_text(encoding="utf-8-sig").splitlines()
    assert rows == ["id,source,prediction", "1,'=1+1,'=1+1", "2,,", '3,"Hello, you.","Hello, you."']
    assert main(["summarize", "lead", "in.txt", "-o", "out.xlsx"]) == 1


@pytest.fixture
def lead_run():
    sumlab.run("sentmask/smoke", "extractor.name=lead", "abstractor=null", "output_dir=lead")
    Path("in.txt").write_text("=1+1\n\nHello, you.\n")
    return ["summarize", "lead", "in.txt", "-o"]


@pytest.mark.parametrize("name", ["references.txt", "references", "mine.csv", "lead/predictions.jsonl", "other.jsonl"])
def test_summarize_replaces_another_file_only_with_overwrite(lead_run, name, capsys):
    for path in ("references.txt", "references"):
        Path(path).write_text("a\nb\nc\n")
    Path("other.jsonl").write_text('{"id": "1", "source": "Another text.", "prediction": "x"}\n')
    before = Path(name).read_bytes()
    assert main([*lead_run, name]) == 1
    assert "--overwrite" in capsys.readouterr().err
    assert Path(name).read_bytes() == before
    assert main([*lead_run, name, "--overwrite"]) == 0
    assert "Hello, you." in Path(name).read_text()


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl"])
def test_summarize_replaces_its_own_output(lead_run, name):
    assert main([*lead_run, name]) == main([*lead_run, name]) == 0


def test_training_reads_the_file_that_candidates_writes(sample):
    rows = [{"source": example.source, "summary": example.summary} for example in sample]
    Path("train.json").write_text(json.dumps(rows))
    sumlab.run("gecsum/smoke", "contrastive=null", "output_dir=base")
    arguments = ["candidates", "base", "train.json", "--scorers", "rouge,one_way", "-o", "out.jsonl"]
    assert main([*arguments, "count=3", "do_sample=true"]) == 0
    row = json.loads(Path("out.jsonl").read_text().splitlines()[7])
    expected = sumlab.load("base").mean_log_probs(row["candidates"], [[sample[7].summary]] * 3)
    assert row["scores"]["one_way"] == pytest.approx([value for [value] in expected], abs=1e-4)

    run = sumlab.run("gecsum/smoke", "contrastive.candidate_file=out.jsonl", "output_dir=run")
    records = [*map(json.loads, (run.path / "log.jsonl").read_text().splitlines())]
    assert {record["distinct_candidates"] for record in records if "distinct_candidates" in record} == {3}
