import shutil
from pathlib import Path

import pytest

from sumlab.base.files import read_json, remove_path, write_json, write_text
from sumlab.config.loading import load_config
from sumlab.experiments.plan import load_plan
from sumlab.experiments.store import RunStore
from sumlab.experiments.tables import make_table
from sumlab.runs.directory import RunDirectory

# A table, and the config.yaml and environment.json that sumlab 0.1 stored for its one run.
FORMAT1 = Path(__file__).parent / "format1"


@pytest.fixture
def format1_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(FORMAT1 / "table-runs", tmp_path / "runs/table-runs")
    return RunDirectory(Path("runs/table-runs/gecsum-sample-b471dcb4bc"))


def plan_directory(*overrides):
    [(_, config)] = load_plan(str(FORMAT1 / "table.yaml"), overrides).list_jobs()
    return config.run_directory


def test_a_format1_run_is_found_finished_or_not(format1_run):
    assert plan_directory() == plan_directory("data.overlap=keep") == format1_run.path
    assert plan_directory("likelihood.epochs=3") != format1_run.path
    assert "to resume" in make_table(load_plan(str(FORMAT1 / "table.yaml"), ["dry_run=true"]))
    write_json(format1_run.path / "metrics.json", {})
    assert "0 of 1 runs" in make_table(load_plan(str(FORMAT1 / "table.yaml"), ["dry_run=true"]))


def test_a_format1_run_that_trained_on_other_rows_is_used_only_with_keep(format1_run):
    environment = read_json(format1_run.path / "environment.json")
    environment["data"]["train"]["hash"] = "includes rows that are now excluded"
    write_json(format1_run.path / "environment.json", environment)
    assert plan_directory() != format1_run.path
    assert plan_directory("data.overlap=keep") == format1_run.path


def test_names_ignore_keys_at_their_defaults_and_the_type_of_a_number(tmp_path):
    def assign_name(config):
        return RunStore(tmp_path).assign_directory(config, []).run_directory.name

    config = load_config("gecsum/smoke", ["likelihood.clip_norm=2"])

    class ExtendedConfig(type(config)):
        new_key: float = 1

    extended = ExtendedConfig(**load_config("gecsum/smoke", ["likelihood.clip_norm=2.0"]).model_dump())
    assert assign_name(extended) == assign_name(config)
    assert assign_name(extended.model_copy(update={"new_key": 2.0})) != assign_name(config)


def test_a_name_that_a_different_run_has_is_not_reused(tmp_path, create_run):
    config = load_config("gecsum/smoke")
    directory = RunStore(tmp_path).assign_directory(config, []).run_directory
    create_run(directory, ["a"], overrides=["likelihood.epochs=9"])
    assert RunStore(tmp_path).assign_directory(config, []).run_directory != directory
    write_text(directory / "config.yaml", "not: [valid")
    assert RunStore(tmp_path).assign_directory(config, []).run_directory != directory


def test_scoring_another_split_does_not_train_again(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    validation_plan = load_plan(str(FORMAT1 / "table.yaml"), ["evaluate_on=validation"])
    make_table(validation_plan)
    remove_path(tmp_path / "runs/.cache")
    monkeypatch.setattr("sumlab.train.stage.Stage.run_training", lambda *arguments: pytest.fail("trained again"))
    test_plan = load_plan(str(FORMAT1 / "table.yaml"))
    make_table(test_plan)
    [validated], [tested] = (plan.entries[0].runs for plan in (validation_plan, test_plan))
    assert validated.predictions[0]["source"] != tested.predictions[0]["source"]
    assert len({(run.path / "model/model.safetensors").read_bytes() for run in (validated, tested)}) == 1
