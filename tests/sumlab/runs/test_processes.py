"""Neither the number of processes, nor accumulation, nor a crash changes the outcome."""

import random

import pytest
import torch
import transformers
from safetensors.torch import load_file

from sumlab.base.files import read_jsonl
from sumlab.runs.directory import RunDirectory
from tests.sumlab.runs.helpers import SIZES
from tests.workers import run_in_processes

# 17 examples in batches of 8 leave one process without an example in the last step.
DETERMINISTIC = [
    "data.limit.train=17",
    "likelihood.batch_size=8",
    "machine.search_tokens=300",
    "model.dropout=0",
    "likelihood.adam_epsilon=1e-4",
]
DETERMINISTIC_SENTMASK = ["gru.dropout=0", "memsum.dropout=0", "memsum.train.adam_epsilon=1e-4"]
CASES = {
    "likelihood and gecsum": ("gecsum/smoke", [*DETERMINISTIC, "contrastive.adam_epsilon=1e-4"]),
    "memsum and bart": ("sentmask/smoke", [*DETERMINISTIC, *DETERMINISTIC_SENTMASK]),
    "textrank and gru": (
        "sentmask/smoke",
        [*DETERMINISTIC, *DETERMINISTIC_SENTMASK, "extractor.name=textrank", "abstractor=gru"],
    ),
}
ON_POLICY = "contrastive={rounds: 4, round_size: 5, kl_weight: 0.1, average: 0.9, candidates: {do_sample: true}}"
# A function, and the maximum number of calls of it before the kill: in a write, in a step, in generation, in cleanup.
KILL_POINTS = [
    ("os.fsync", 16),
    ("sumlab.train.state.TrainingState.update", 3),
    ("sumlab.search.apply_constraints", 25),
    ("sumlab.train.checkpoints.save_file", 2),
    ("pathlib.Path.unlink", 40),
]


def read_results(directory):
    weights = {path.parent.name: load_file(path) for path in directory.glob("checkpoints/*/best.safetensors")}
    assert weights
    return weights, RunDirectory(directory).predictions


@pytest.mark.parametrize("case", CASES)
def test_two_processes_and_accumulation_equal_one_large_batch(case, tmp_path):
    config, overrides = CASES[case]

    def execute_run(name, count, *extra_overrides):
        run_in_processes(config, [*overrides, *extra_overrides, f"output_dir={tmp_path / name / 'run'}"], count)
        return read_results(tmp_path / name / "run")

    expected_weights, expected_predictions = execute_run("one", 1)
    assert len(expected_predictions) == 5
    for weights, predictions in (
        execute_run("ddp", 2, "machine.train_tokens=250"),
        execute_run("fsdp", 2, "machine.train_tokens=250", "machine.parallelism=fsdp"),
        execute_run("accumulated", 1, "machine.train_tokens=1"),
    ):
        torch.testing.assert_close(weights, expected_weights, atol=5e-5, rtol=0)
        assert predictions == expected_predictions


@pytest.mark.parametrize(
    ("config", "count", "extra_overrides"),
    [
        ("gecsum/smoke", 1, ["contrastive.rounds=2", "contrastive.average=0.9", "machine.save_minutes=0"]),
        ("gecsum/smoke", 2, ["contrastive.passes=2", "machine.save_minutes=0"]),
        ("gecsum/smoke", 2, ["machine.parallelism=fsdp", ON_POLICY, "likelihood=null", "machine.save_minutes=0"]),
        ("sentmask/smoke", 1, ["abstractor=gru"]),
    ],
)
def test_a_run_killed_again_and_again_ends_bit_for_bit_the_same(config, count, extra_overrides, tmp_path):
    def execute_run(name, kill_at=None):
        overrides = ["machine.search_tokens=300", *extra_overrides, f"output_dir={tmp_path / name / 'run'}"]
        return run_in_processes(config, overrides, count, kill_at)

    def get_batch_inodes():
        return {path: path.stat().st_ino for path in (tmp_path / "killed/.cache").glob("*/*/*.arrow")}

    execute_run("uninterrupted")
    generator, kills, inodes = random.Random(count), 0, {}
    for target, max_calls in KILL_POINTS * 20:
        # Only rank 0 is certain to write files.
        rank = generator.randrange(count) if target.endswith(("update", "apply_constraints")) else 0
        if kills == 10 or execute_run("killed", (rank, target, generator.randint(1, max_calls))):
            break
        kills += 1
        inodes = get_batch_inodes() | inodes
    execute_run("killed")

    assert kills >= 5
    assert inodes.items() <= get_batch_inodes().items(), "a finished batch was recomputed"
    (weights, predictions), expected = (
        read_results(tmp_path / "killed/run"),
        read_results(tmp_path / "uninterrupted/run"),
    )
    torch.testing.assert_close(weights, expected[0], atol=0, rtol=0)
    assert predictions == expected[1]
    logs = [read_jsonl(tmp_path / name / "run/log.jsonl") for name in ("killed", "uninterrupted")]
    killed, uninterrupted = ([record | {"seconds": 0} for record in log] for log in logs)
    assert killed == uninterrupted
    remaining_files = {path.name for path in (tmp_path / "killed/run").glob("checkpoints/*/*")}
    assert remaining_files - {"frozen"} == {"best.safetensors", "finished", "key"}
    assert (tmp_path / "killed/run/model/README.md").exists()


def test_a_run_resumes_with_another_process_count_and_parallelism(tmp_path):
    config, overrides = CASES["likelihood and gecsum"]
    overrides = [*overrides, "machine.save_minutes=0", "likelihood.average=0.9"]
    run_in_processes(config, [*overrides, f"output_dir={tmp_path}/expected/run"])
    directory, checkpoint_names = tmp_path / "resumed/run", []
    for count, parallelism in [(2, "fsdp"), (3, "fsdp"), (1, "ddp"), (2, "fsdp")]:
        arguments = [*overrides, f"output_dir={directory}", f"machine.parallelism={parallelism}"]
        assert not run_in_processes(config, arguments, count, (0, "sumlab.train.state.TrainingState.update", 2))
        checkpoint_names += [path.name for path in directory.glob("checkpoints/*/latest*")]
    assert checkpoint_names == ["latest-1", "latest-2", "latest.safetensors", "latest-4"]
    run_in_processes(config, arguments, 2)

    (weights, predictions), expected = read_results(directory), read_results(tmp_path / "expected/run")
    torch.testing.assert_close(weights, expected[0], atol=5e-5, rtol=0)
    assert predictions == expected[1]
    exported = transformers.AutoModelForSeq2SeqLM.from_pretrained(directory / "model")
    assert exported.lm_head.weight is exported.model.shared.weight
    assert torch.equal(exported.lm_head.weight, weights["contrastive"]["stock.model.shared.weight"])


@pytest.mark.parametrize("case", CASES)
def test_a_bfloat16_compute_copy_trains_float32_weights(case, tmp_path):
    config, overrides = CASES[case]
    machine = "machine={parallelism: fsdp, precision: bfloat16}"
    run_in_processes(config, [*overrides, *SIZES, machine, f"output_dir={tmp_path}/run"], 2)
    weights = load_file(next((tmp_path / "run/model").rglob("*.safetensors")))
    assert {weight.dtype for weight in weights.values()} == {torch.float32}
    assert not all(torch.equal(weight, weight.bfloat16().float()) for weight in weights.values())
