from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

import sumlab
from sumlab.base.errors import UserError
from sumlab.base.files import read_jsonl
from sumlab.cli.main import main
from sumlab.runs.continuation import create_continued_config
from sumlab.runs.directory import RunDirectory
from sumlab.runs.pipeline import continue_run, restore_run
from sumlab.train.likelihood import LikelihoodObjective
from sumlab.train.selection import BestCheckpointSelector
from tests.sumlab.runs.helpers import LIKELIHOOD_ONLY, SIZES, read_files, run_until_step
from tests.workers import force_last_checkpoint

pytestmark = pytest.mark.usefixtures("working_directory")


@pytest.fixture
def keep_last_step(monkeypatch):
    monkeypatch.setattr(BestCheckpointSelector, "_record_validation", BestCheckpointSelector._record_validation)
    force_last_checkpoint()


def read_weights(run):
    return {name: weight.detach() for name, weight in sumlab.load(run.path, device="cpu").get_named_weights().items()}


def read_losses(run):
    return [row["loss"] for row in read_jsonl(run.path / "log.jsonl") if row["event"] == "train"]


@pytest.mark.usefixtures("keep_last_step")
def test_more_epochs_start_from_the_runs_weights_with_new_pass_indices(monkeypatch):
    pass_indices, prepare_examples = [], LikelihoodObjective.prepare_examples
    monkeypatch.setattr(
        LikelihoodObjective,
        "prepare_examples",
        lambda self, index, directory: pass_indices.append(index) or prepare_examples(self, index, directory),
    )
    first = sumlab.run(*LIKELIHOOD_ONLY)
    files = read_files(first.path)
    second = continue_run(first.path, "likelihood.epochs=3")
    third = continue_run(second.path, "likelihood={epochs: 1, lr: 1e-12}")
    assert second.path == Path("runs/gecsum-smoke-continued")
    assert len(set(pass_indices)) == 6
    assert read_losses(second)[-1] < read_losses(first)[-1]
    torch.testing.assert_close(read_weights(third), read_weights(second), atol=1e-9, rtol=0)
    assert read_files(first.path) == files


@pytest.mark.usefixtures("keep_last_step")
def test_more_rounds_train_only_the_last_stage_and_resume(trained_stages):
    first = sumlab.run("gecsum/smoke", *SIZES)
    expected = continue_run(first.path, "contrastive.rounds=2")
    assert trained_stages == ["likelihood", "contrastive", "contrastive"]
    assert expected.baseline.predictions == first.baseline.predictions
    arguments = [expected.path / "config.yaml", "output_dir=other/run"]
    run_until_step(1, *arguments)
    torch.testing.assert_close(read_weights(sumlab.run(*arguments)), read_weights(expected), atol=0, rtol=0)

    assert create_continued_config(first.path, ["likelihood.epochs=1"]).start_from.stage == "likelihood"
    for overrides in (["likelihood.epochs=1"], ["seed=1"], ["data.limit.train=7"]):
        with pytest.raises(UserError, match=f"cannot start from .*{overrides[0].partition('=')[0]} was"):
            continue_run(first.path, *overrides, "output_dir=runs/refused", stage="contrastive")


def test_a_discarded_stage_is_restored_and_survives_a_discarded_continuation(monkeypatch, trained_stages):
    monkeypatch.setattr("sumlab.runtime.process.configure_process", lambda: None)
    monkeypatch.setattr("sumlab.train.selection.compute_paired_gain", lambda *_: (0.5, 1.0))
    run = sumlab.run(*LIKELIHOOD_ONLY)
    assert run.discarded_stages == ["likelihood"]
    assert main(["restore", str(run.path)]) == 0
    restored = RunDirectory(Path("runs/gecsum-smoke-restored"))
    expected = load_file(run.path / "checkpoints/likelihood/best.safetensors")
    assert (restored.discarded_stages, trained_stages) == ([], ["likelihood"])
    assert not all(torch.equal(weight, expected[name]) for name, weight in read_weights(run).items())
    torch.testing.assert_close(read_weights(restored), expected, atol=0, rtol=0)
    continued = continue_run(continue_run(restored.path).path)
    torch.testing.assert_close(read_weights(continued), expected, atol=0, rtol=0)
    with pytest.raises(UserError, match="discarded no stage"):
        restore_run(restored.path)
