"""The loop, on an objective whose gradients can be worked out by hand."""

import os
import signal

import pytest
import torch
from safetensors.torch import load_file

from sumlab.base.errors import UserError
from sumlab.base.files import read_json, read_jsonl, write_json
from sumlab.config.machine import MachineConfig
from sumlab.config.stage import StageConfig
from sumlab.models.system import System
from sumlab.train import checkpoints
from sumlab.train.checkpoints import read_checkpoint_metadata
from sumlab.train.gradient import GradientAccumulator
from sumlab.train.log import StageLog
from sumlab.train.objective import Objective
from sumlab.train.schedule import learning_rate
from sumlab.train.stage import Stage
from sumlab.train.validation import Validation


class Scalar(System):
    summarize = predict = get_settings = save = None

    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.ones(()))


class TokenLosses(Objective):
    """An example is a list of token losses, each multiplied by the one weight."""

    get_settings = None

    def __init__(self, items, passes=1, on_forward=lambda call: 1, **machine):
        super().__init__()
        self.model = Scalar().move_to_device(MachineConfig(device="cpu", **machine))
        self.items, self.pass_count, self.pass_size, self.weights = items, passes, len(items), {"tokens": 1}
        self.on_forward, self.calls = on_forward, 0

    def prepare_examples(self, index, directory):
        return self.items

    def count_tokens(self, item):
        return len(item)

    def get_denominators(self, batch):
        return {"tokens": sum(map(len, batch))}

    def forward(self, batch):
        self.calls += 1
        return {"tokens": self.model.weight * sum(map(sum, batch)) * self.on_forward(self.calls)}


def train_stage(objective, directory, scores=None, **options):
    stage = StageConfig(**{"batch_size": 1, "lr": 0.1, "warmup": 0, "schedule": "constant"} | options)
    log = StageLog(directory / "log.jsonl", "toy")

    def validate():
        example_scores = next(scores) if scores else [9 - objective.model.weight.item()]
        return Validation(example_scores, {"length": 5, "empty": 0})

    objective.outcome = Stage(objective, stage, validate, objective.model.machine, 0, log).run_training(directory)
    return objective.model.weight.item()


@pytest.mark.parametrize(("budget", "passes"), [(1, 2), (100, 1)])
def test_the_loss_is_a_mean_over_tokens_however_the_batch_is_cut(budget, passes):
    objective = TokenLosses([], train_tokens=budget)
    assert GradientAccumulator(objective).accumulate([[4], [1, 1, 1]])["loss"] == 1.75
    assert (objective.model.weight.grad, objective.calls) == (1.75, passes)


def test_the_papers_schedule():
    stage = StageConfig(lr=2e-5, warmup=100)
    assert [learning_rate(stage, step, 1000) for step in (1, 100, 400)] == pytest.approx([2e-7, 2e-5, 1e-5])


def test_a_linear_schedule_with_a_share_of_warm_up():
    stage = StageConfig(lr=3, warmup=0.5, schedule="linear")
    assert [learning_rate(stage, step, 4) for step in (1, 2, 3, 4)] == pytest.approx([1.5, 3, 2, 1])


def test_adam_moves_by_the_rate_under_a_steady_gradient(tmp_path):
    assert train_stage(TokenLosses([[1]] * 3, passes=2), tmp_path, validate_every=4) == pytest.approx(0.4, abs=1e-4)
    assert [row["step"] for row in read_jsonl(tmp_path / "log.jsonl") if row["event"] == "validation"] == [0, 4, 6]


def test_the_average_is_what_is_kept(tmp_path):
    first = 0.1 * 1 + 0.9 * 0.9
    assert train_stage(TokenLosses([[1]] * 2), tmp_path, average=0.15) == pytest.approx(
        0.15 * first + 0.85 * 0.8, abs=1e-5
    )


def test_a_collapse_is_named_and_the_starting_model_kept(tmp_path, caplog):
    assert train_stage(TokenLosses([[1]], passes=2), tmp_path, scores=iter([[30], [15], [14]])) == 1
    assert "toy has collapsed: the score fell from 30.00 to 15.00" in caplog.text


def test_a_nan_stops_the_run_and_leaves_the_last_good_checkpoint(tmp_path):
    objective = TokenLosses([[1]] * 5, on_forward=lambda call: torch.nan if call == 3 else 1, save_minutes=0)
    with pytest.raises(UserError, match="the loss turned nan by step 3"):
        train_stage(objective, tmp_path)
    assert read_checkpoint_metadata(tmp_path / "latest.safetensors")["step"] == 2
    assert train_stage(TokenLosses([[1]] * 5), tmp_path) == pytest.approx(0.5, abs=1e-4)


def test_a_full_disk_leaves_the_last_good_checkpoint(tmp_path, monkeypatch):
    save_file = checkpoints.save_file

    def save_until_disk_full(tensors, path, metadata):
        save_file(tensors, path, metadata)
        if metadata.get("step") == "3":
            os.truncate(path, 20)
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(checkpoints, "save_file", save_until_disk_full)
    with pytest.raises(OSError, match="No space"):
        train_stage(TokenLosses([[1]] * 5, save_minutes=0), tmp_path)
    assert read_checkpoint_metadata(tmp_path / "latest.safetensors")["step"] == 2
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_first(tmp_path, number):
    objective = TokenLosses([[1]] * 5, on_forward=lambda call: (call == 2 and signal.raise_signal(number)) or 1)
    with pytest.raises(KeyboardInterrupt):
        train_stage(objective, tmp_path)
    assert read_checkpoint_metadata(tmp_path / "latest.safetensors")["step"] == 2


@pytest.mark.parametrize(("scores", "kept", "gain"), [([13, 19], False, 1), ([14.5, 20.5], True, 2.5)])
def test_a_stage_is_kept_only_if_its_gain_exceeds_the_standard_error(tmp_path, scores, kept, gain):
    """The two differences are 4 apart, so their standard error is 2."""
    objective = TokenLosses([[1]], passes=2)
    weight = train_stage(objective, tmp_path, scores=iter([[10, 20], scores, [10, 20]]))
    assert objective.outcome == pytest.approx((kept, 1, gain, 2))
    assert weight == pytest.approx(0.9 if kept else 1)
    assert load_file(tmp_path / "best.safetensors")["weight"] == pytest.approx(0.9)


class OnPolicyRounds(TokenLosses):
    """A round is two passes over two examples that depend on the weight at its start."""

    def __init__(self, **options):
        super().__init__([None] * 2, passes=8, **options)
        self.passes_per_validation, self.round_index, self.saved_passes = 5, None, []

    def prepare_examples(self, pass_index, directory):
        if self.round_index != pass_index // 2:
            self.round_index, weight = pass_index // 2, self.model.weight.item()
            path = directory / f"round-{self.round_index}"
            self.items = read_json(path) if path.exists() else [[weight**2], [3 * weight**2]]
        return self.items

    def save_state(self, pass_index, directory):
        self.saved_passes.append(pass_index)
        if self.round_index == pass_index // 2:
            write_json(directory / f"round-{self.round_index}", self.items)

    def prune_state(self, pass_index, directory):
        for index in range(pass_index // 2):
            (directory / f"round-{index}").unlink(missing_ok=True)


@pytest.mark.parametrize(("interval", "steps"), [(None, [0, 10, 16]), ("end", [0, 16])])
def test_the_end_of_a_short_pass_causes_no_validation_or_checkpoint(tmp_path, interval, steps):
    objective = OnPolicyRounds()
    train_stage(objective, tmp_path, validate_every=interval)
    assert [row["step"] for row in read_jsonl(tmp_path / "log.jsonl") if row["event"] == "validation"] == steps
    assert objective.saved_passes == [step // 2 for step in steps[1:]]
    assert not list(tmp_path.glob("round-*"))


@pytest.mark.parametrize("step", [5, 6, 8, 10])
def test_on_policy_rounds_resume_exactly_inside_a_pass_and_between_passes(tmp_path, step):
    expected = OnPolicyRounds()
    expected_weight = train_stage(expected, tmp_path / "uninterrupted")
    interrupted = OnPolicyRounds(on_forward=lambda call: (call == step and signal.raise_signal(signal.SIGINT)) or 1)
    with pytest.raises(KeyboardInterrupt):
        train_stage(interrupted, tmp_path)
    resumed = OnPolicyRounds()
    assert train_stage(resumed, tmp_path) == expected_weight
    assert (resumed.calls, resumed.outcome) == (16 - step, expected.outcome)


def test_a_cosine_schedule():
    stage = StageConfig(lr=4, warmup=1, schedule="cosine")
    assert [learning_rate(stage, step, 3) for step in (1, 2, 3)] == pytest.approx([4, 3, 1])


@pytest.mark.parametrize(("optimizer", "expected"), [("adam", 0.9), ("adamw", 0.85), ("adafactor", 0.85)])
def test_weight_decay_is_decoupled_except_under_adam(tmp_path, optimizer, expected):
    """The first update has size lr, and decoupled decay removes another lr * weight_decay."""
    weight = train_stage(TokenLosses([[1]]), tmp_path, optimizer=optimizer, weight_decay=0.5)
    assert weight == pytest.approx(expected, abs=1e-5)
