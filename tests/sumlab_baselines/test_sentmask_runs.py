"""SentMask's comparison systems: their shipped configs, and their runs from training to `summarize`."""

from functools import partial

import pytest
import torch
from safetensors.torch import load_file

import sumlab
from sumlab.base.errors import UserError
from sumlab.config.loading import load_config
from sumlab.experiments.plan import load_plan
from sumlab.runs.directory import RunDirectory
from sumlab.train.checkpoints import read_checkpoint_metadata
from sumlab.train.selection import BestCheckpointSelector
from sumlab.train.state import TrainingState
from tests.sumlab_baselines.helpers import execute_jobs
from tests.workers import call_in_processes, force_last_checkpoint

SYSTEMS = ["gencomparesum", "global-encoding", "aeslc", "presumm-ext", "presumm-abs"]
COMMON_OVERRIDES = [
    "data.limit={train: 6, validation: 2, test: 3}",
    "model.dropout=0",
    "gru.dropout=0",
    "machine={device: cpu, save_minutes: 0}",
]
# Four steps. Batches of 3 divide unequally between two processes.
STAGE_VALUES = "{epochs: 2, batch_size: 3, lr: 1e-3, adam_epsilon: 1e-4}"
STAGES = {
    "gencomparesum": [],
    "global-encoding": ["likelihood"],
    "aeslc": ["extraction", "likelihood", "reinforcement"],
    "presumm-ext": ["extraction"],
    "presumm-abs": ["likelihood"],
}


@pytest.fixture(scope="module")
def run_pairs(tmp_path_factory):
    """By system: a run that two processes resumed at step 1 of its first stage, and an uninterrupted run."""
    pairs, jobs = {}, []
    for system, stages in STAGES.items():
        job = [f"baselines/{system}-smoke", *COMMON_OVERRIDES, *(f"{stage}={STAGE_VALUES}" for stage in stages)]
        actual = RunDirectory(tmp_path_factory.mktemp("resumed") / system)  # the two runs share no cache
        jobs.append([*job, f"output_dir={actual.path}", "machine={train_tokens: 1, checkpoint_activations: true}"])
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(BestCheckpointSelector, "_record_validation", BestCheckpointSelector._record_validation)
            force_last_checkpoint()
            pairs[system] = actual, sumlab.run(*job, f"output_dir={tmp_path_factory.mktemp('expected') / system}")
            if stages:
                patch.setattr(TrainingState, "update", update_once)
                with pytest.raises(InterruptedError):
                    sumlab.run(*jobs[-1])
                checkpoint = actual.path / "checkpoints" / stages[0] / "latest.safetensors"
                assert read_checkpoint_metadata(checkpoint)["step"] == 1
    assert call_in_processes(partial(execute_jobs, jobs), count=2)
    return pairs


def update_once(state, rate, update=TrainingState.update):
    if state.step:
        raise InterruptedError
    return update(state, rate)


@pytest.mark.parametrize("system", SYSTEMS)
def test_a_system_trains_resumes_on_two_processes_and_exports(system, run_pairs):
    actual, expected = run_pairs[system]
    assert [*actual.validation_scores] == STAGES[system]
    for stage in STAGES[system]:
        weights = [load_file(run.path / "checkpoints" / stage / "best.safetensors") for run in (actual, expected)]
        torch.testing.assert_close(*weights, atol=2e-5, rtol=0)
    model = sumlab.load(actual.path)
    if STAGES[system]:
        loaded_weights = model.get_named_weights()
        assert all(torch.equal(loaded_weights[name], weight) for name, weight in weights[0].items())
    predictions = [row["prediction"] for row in actual.predictions]
    assert predictions == [row["prediction"] for row in expected.predictions]
    assert model.summarize([*(row["source"] for row in actual.predictions), " "]) == [*predictions, ""]


@pytest.mark.parametrize("system", SYSTEMS)
def test_a_system_has_a_config_at_each_size(system):
    published, base, smoke = (load_config(f"baselines/{system}{suffix}") for suffix in ("", "-base", "-smoke"))
    assert published.method == base.method == smoke.method
    assert (base.data.corpus, smoke.data.corpus) == ("aeslc", "sample")


@pytest.mark.parametrize(
    ("system", "override", "message"),
    [
        ("global-encoding", "gru.copy_words=true", "gru.copy_words: Input should be False"),
        ("aeslc", "extractor.name=lead", "extractor.name: Input should be 'aeslc'"),
        ("presumm-ext", "presumm.heads=3", "width 32 is not a multiple of presumm.heads 3"),
        ("presumm-ext", "presumm.encoder=/missing", "as a BERT or RoBERTa encoder"),
        ("presumm-abs", "model.max_source_tokens=513", "above the model's 512 positions"),
        ("presumm-abs", "model.lora.rank=2", "model.lora must be null"),
    ],
)
def test_a_bad_setting_is_refused_before_training(system, override, message, tmp_path):
    with pytest.raises(UserError, match=message):
        sumlab.run(f"baselines/{system}-smoke", *COMMON_OVERRIDES, override, f"output_dir={tmp_path / 'run'}")
    assert not (tmp_path / "run/checkpoints").exists()


@pytest.mark.parametrize("size", ["paper", "base", "smoke"])
@pytest.mark.parametrize(
    ("table", "expected_packages"),
    [
        (2, ["gencomparesum", "global_encoding", "presumm", "presumm"]),
        (3, ["gencomparesum", "aeslc"]),
        (4, ["gencomparesum", "aeslc"] * 2),
        (5, ["global_encoding", "presumm"]),
    ],
)
def test_every_table_row_is_run_on_its_blocks_data(table, expected_packages, size):
    entries = load_plan(f"tables/sentmask/table{table}", [f"size={size}"]).entries
    methods = [entry.configs[0].method for entry in entries]
    assert [method.partition(".")[2] for method in methods if method != "sentmask"] == expected_packages
    expected_data = {entry.block: entry.configs[0].data for entry in entries}  # a block's last row is SentMask
    assert all(entry.configs[0].data == expected_data[entry.block] for entry in entries)
