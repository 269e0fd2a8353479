"""Run directories that sumlab 0.1.0 wrote, by record_format1.py."""

import tarfile
from pathlib import Path

import pytest

import sumlab
from sumlab.base.errors import UserError
from sumlab.base.files import read_jsonl
from sumlab.cli.main import main
from sumlab.runs.directory import RunDirectory
from sumlab.train.checkpoints import read_checkpoint_metadata
from tests.sumlab.runs.helpers import read_files, run_until_step

LABELS = {"gecsum": "starting model", "reranker": "starting model", "sentmask": "extractor", "gru": "extractor"}


@pytest.fixture(autouse=True)
def extract_runs(working_directory):
    with tarfile.open(Path(__file__).with_name("format1.tar.xz")) as archive:
        archive.extractall(filter="data")


@pytest.mark.parametrize("name", LABELS)
def test_a_finished_run_loads_and_is_recognized_as_finished(name, trained_stages):
    run, files = RunDirectory(Path(name)), read_files(Path(name))
    summaries = sumlab.load(name, device="cpu").summarize([row["source"] for row in run.predictions])
    assert summaries == [row["prediction"] for row in run.predictions]
    assert f"baseline: {LABELS[name]}" in str(sumlab.run(f"{name}/config.yaml"))
    assert (trained_stages, read_files(run.path)) == ([], files)
    assert run.load_config().data.overlap == "keep"


@pytest.mark.parametrize("name", LABELS)
def test_evaluate_and_report_read_a_finished_run(name, monkeypatch, capsys):
    monkeypatch.setattr("sumlab.runtime.process.configure_process", lambda: None)
    assert main(["evaluate", name]) == 0
    assert f"{RunDirectory(Path(name)).metrics['rouge1']:.2f}" in capsys.readouterr().out
    assert main(["report", name]) == 0


@pytest.mark.parametrize("name", LABELS)
def test_discarded_stages_are_those_whose_best_step_is_0(name):
    paths = Path(name).glob("checkpoints/*/best.safetensors")
    expected = {path.parent.name for path in paths if read_checkpoint_metadata(path)["step"] == 0}
    assert set(RunDirectory(Path(name)).discarded_stages) == expected


def test_an_unfinished_run_resumes_to_the_losses_of_its_own_version(trained_stages, monkeypatch):
    monkeypatch.setattr("sumlab.runtime.devices.has_cpu_bfloat16", lambda: True)
    monkeypatch.setattr("sumlab.runtime.devices.MIN_CPU_BFLOAT16_PARAMETERS", 0)
    run = sumlab.run("unfinished/config.yaml", "machine.device=cpu")
    assert trained_stages == ["contrastive"]
    actual, expected = (
        {row["step"]: row["loss"] for row in read_jsonl(path) if row["stage"] == "contrastive" and "loss" in row}
        for path in (run.path / "log.jsonl", Path("expected_log.jsonl"))
    )
    assert [*actual] == [1, 4]
    assert actual == pytest.approx(expected, rel=1e-4)
    assert [entry["versions"]["sumlab"] for entry in run.environment["resumed_with"]] == [sumlab.__version__]
    assert not list(Path(".cache").glob("stages/*"))


def test_the_original_config_resumes_after_a_second_interruption():
    Path("original.yaml").write_text(Path("unfinished/config.yaml").read_text().replace("  prefix: ''\n", ""))
    run_until_step(2, "original.yaml")
    with pytest.raises(UserError, match=r'data.overlap was "keep" and is now "exclude"'):
        sumlab.run("original.yaml", "data.overlap=exclude")
    assert sumlab.run("original.yaml").started_in_format1
