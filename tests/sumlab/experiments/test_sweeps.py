import pytest

from sumlab.base.errors import UserError
from sumlab.cli.main import main
from sumlab.experiments import estimates
from sumlab.experiments.sweeps import format_duration, parse_grid, plan_sweep, run_sweep
from sumlab.runs.directory import RunDirectory
from sumlab.train.stage import Stage


@pytest.fixture(autouse=True)
def change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_commas_separate_values_except_in_brackets_and_quotes():
    overrides = ["metrics=[rouge,bleu]", "model.prefix='first, summarize: '", "seed=3"]
    arguments = ["a.lr=1e-5,3e-5", "b=null,mine:score", "c=[x,y],[z]", "d={rank: 4},null", *overrides]
    expected = {"a.lr": [1e-5, 3e-5], "b": [None, "mine:score"], "c": [["x", "y"], ["z"]], "d": [{"rank": 4}, None]}
    assert parse_grid(arguments) == (expected, overrides)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("likelihood.lr=0.1", "several values"),
        ("likelihood.lr=0.1, 0.2", "ends with a comma"),
        ("likelihood.lr=0.1,1e-1", "repeats a value"),
        ("likelihood.lr=0.1,0.2 likelihood.lr=0.3", "given twice"),
        ("likelihood.rl=0.1,0.2", "unknown key"),
        ("likelihood.lr=0.1,fast", "fast"),
        ("seed=0,1", "seed cannot be chosen"),
        ("machine.save_minutes=1,2", "cannot be swept"),
        ("data.limit.test=2,3", "different examples"),
        ("likelihood.lr=0.1,0.2 evaluate_on=test", "would change no run"),
        ("likelihood.lr=0.1,0.2 seeds=0", "seeds"),
    ],
)
def test_errors_are_reported_before_any_run(arguments, message):
    with pytest.raises(UserError, match=message):
        plan_sweep("gecsum/smoke", arguments.split())


def test_a_sweep_shares_stages_resumes_and_tests_only_its_best_point(tmp_path, monkeypatch, capsys):
    trained_stages, run_training = [], Stage.run_training

    def record_training(stage, directory, *arguments):
        trained_stages.append(directory.name)
        return run_training(stage, directory, *arguments)

    monkeypatch.setattr(Stage, "run_training", record_training)
    arguments = ["gecsum/smoke", "contrastive.lr=1e-3,1e-2", "data.limit.train=8"]
    result = run_sweep(*arguments, seeds=2)
    assert sorted(trained_stages) == ["contrastive"] * 4 + ["likelihood"] * 2
    *validation_rows, test_row = result.table.rows
    assert (
        result.best_settings == test_row.settings == max(validation_rows, key=lambda row: row.cells[3].value).settings
    )
    runs = [*map(RunDirectory, (tmp_path / "runs/table-runs").iterdir())]
    assert {run.path.name for run in runs if run.config["evaluate_on"] == "test"} == {
        run.path.name for run in result.best_runs
    }
    assert len(runs) == 6

    assert main(["sweep", *arguments, "--seeds", "2"]) == 0
    assert len(trained_stages) == 6
    assert str(result) in capsys.readouterr().out


def test_the_estimate_counts_a_shared_stage_once_and_skips_finished_runs(monkeypatch, finish_job):
    monkeypatch.setattr(estimates._Timer, "_time_training", lambda *arguments: 1000)
    monkeypatch.setattr(estimates._Timer, "_time_prediction", lambda *arguments: 1)
    stage = "contrastive={round_size: 10, passes: 1, validate_every: end}"
    plan = plan_sweep("gecsum/smoke", ["contrastive.rounds=1,3", stage, "likelihood.validate_every=null"], seeds=2)
    # 2 epochs of 24 examples, and 3 validations of 5; 10 examples a round, and 2 validations; 2 systems on 5 test rows.
    likelihood, one_round, three_rounds, test = 48_000 + 15, 10_000 + 10, 30_000 + 10, 10
    assert estimates.estimate_grid_seconds(plan) == 2 * (likelihood + one_round + three_rounds + test)
    finish_job(plan.entries[1].configs[0], ["a"])
    assert estimates.estimate_grid_seconds(plan) == likelihood + 2 * one_round + three_rounds + 2 * test


@pytest.mark.parametrize("arguments", ["gecsum/smoke decoding.beams=1,2", "sentmask/smoke mask.epsilon=0.5,0.9"])
def test_a_dry_run_estimates_and_trains_nothing(arguments, tmp_path, capsys):
    assert main(["sweep", *arguments.split(), "--dry-run"]) == 0
    assert "estimated time for 2 runs" in capsys.readouterr().out
    assert [path.name for path in (tmp_path / "runs").iterdir()] == [".cache"]
    assert not [*(tmp_path / "runs/.cache").glob(".estimate-*")]


def test_durations_use_the_largest_unit_that_they_exceed_twice():
    assert [*map(format_duration, [100, 150 * 60, 40 * 3600, 72 * 3600])] == [
        "100 seconds",
        "2 hours",
        "40 hours",
        "3 days",
    ]
