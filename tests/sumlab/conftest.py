import pytest

from sumlab.base.files import write_json, write_jsonl
from sumlab.config.loading import load_config
from sumlab.metrics import evaluate
from sumlab.runs.directory import RunDirectory

METRICS = ["rouge", "length", "bleu"]


@pytest.fixture
def create_run(tmp_path):
    """Write a run directory for given predictions, without training. Every reference is "a b c d"."""

    def write_files(name, predictions, sources=None, *, overrides=(), discarded=(), **fields):
        directory = tmp_path / name
        sources = sources or [f"Source {index}." for index in range(len(predictions))]
        rows = [
            {"id": str(index), "source": source, "references": ["a b c d"], "prediction": prediction, **fields}
            for index, (source, prediction) in enumerate(zip(sources, predictions, strict=True))
        ]
        evaluation = evaluate(predictions, [["a b c d"]] * len(rows), metrics=METRICS)
        if directory.name != "baseline":
            config = load_config("gecsum/smoke", [f"metrics={METRICS}", *overrides])
            write_json(directory / "config.yaml", config.model_dump())
        write_jsonl(directory / "predictions.jsonl", rows)
        write_json(directory / "example_scores.json", evaluation.examples_to_json())
        write_json(
            directory / "metrics.json",
            evaluation.to_json() | {"stages": {stage: {"kept": False} for stage in discarded}},
        )
        return RunDirectory(directory)

    return write_files


@pytest.fixture
def finish_job(create_run):
    """Write the run directory of a planned config, without training."""

    def write_job(config, predictions, **options):
        run = create_run(config.run_directory, predictions, **options)
        write_json(run.path / "config.yaml", config.model_dump())
        return run

    return write_job


@pytest.fixture
def write_table(tmp_path, monkeypatch):
    """Write a table of tiny GECSum runs, in a temporary working directory."""
    monkeypatch.chdir(tmp_path)

    def write_files(body, columns="[rouge1]"):
        (tmp_path / "mine.yaml").write_text(f"title: Mine\ncolumns: {columns}\nrun: [gecsum/smoke]\n{body}\n")
        return "mine.yaml"

    return write_files
