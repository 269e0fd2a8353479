"""Every system's shipped configs, and its run from training to `summarize`."""

from functools import partial

import pytest
import torch
from safetensors.torch import load_file

import sumlab
from sumlab.base.errors import UserError
from sumlab.config.loading import list_shipped_configs, load_config
from sumlab.experiments.plan import load_plan
from sumlab.runs.directory import RunDirectory
from sumlab.train.checkpoints import read_checkpoint_metadata
from sumlab.train.selection import BestCheckpointSelector
from sumlab.train.state import TrainingState
from tests.sumlab_baselines.helpers import execute_jobs
from tests.workers import call_in_processes, force_last_checkpoint

SYSTEMS = ["consum", "gold-p", "gold-s", "simmcs", "seqco", "qfcl", "question-rewards", "simcls", "summareranker"]
SYSTEMS += ["gsum", "mtl-da", "s-bart", "d-hgn"]
RESUMED_SYSTEMS = [system for system in SYSTEMS if system != "gold-p"]  # GOLD-p runs GOLD-s's code
FSDP_SYSTEMS = ["gold-s", "simcls", "s-bart"]
# Five steps in epochs of two, with a checkpoint after each step. Batches of 3 divide unequally between two processes.
STAGE_OVERRIDES = [
    "model.dropout=0",
    "finetuning={max_examples: 6, batch_size: 3, steps: 5, optimizer: adam, adam_epsilon: 1e-4}",
    "machine={device: cpu, save_minutes: 0}",
]
# Fast-moving state, so that a resumed run would differ if the state were lost.
SYSTEM_OVERRIDES = {
    "seqco": ["finetuning={momentum: 0.5, pair_weights: {document_reference: 1, reference_generated: 1, decoder: 1}}"],
    "qfcl": ["finetuning.momentum=0.5"],
    "d-hgn": ["gru.dropout=0"],
}
DATA_OVERRIDE = "data.limit={train: 8, validation: 2, test: 3}"


@pytest.fixture(scope="module")
def cache_override(tmp_path_factory):
    return f"cache_dir={tmp_path_factory.mktemp('cache')}"


@pytest.fixture(scope="module")
def run_pairs(tmp_path_factory, cache_override):
    """By system: a run that two processes resumed in the second epoch, and an uninterrupted run on one process."""
    directory, pairs, jobs = tmp_path_factory.mktemp("runs"), {}, []
    for system in RESUMED_SYSTEMS:
        job = [f"baselines/{system}-smoke", DATA_OVERRIDE, *STAGE_OVERRIDES, *SYSTEM_OVERRIDES.get(system, [])]
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(BestCheckpointSelector, "_record_validation", BestCheckpointSelector._record_validation)
            force_last_checkpoint()
            expected = sumlab.run(*job, cache_override, f"output_dir={directory / system}")
            remove_cached_stage(expected)  # the earlier stages stay cached, so only `finetuning` makes updates
            actual = RunDirectory(directory / f"{system}-resumed")
            job += [
                cache_override,
                f"output_dir={actual.path}",
                "machine={train_tokens: 1, checkpoint_activations: true}",
            ]
            patch.setattr(TrainingState, "update", update_until_step_three)
            with pytest.raises(InterruptedError):
                sumlab.run(*job)
        assert read_checkpoint_metadata(actual.path / "checkpoints/finetuning/latest.safetensors")["step"] == 3
        pairs[system] = actual, expected
        jobs.append([*job, f"machine.parallelism={'fsdp' if system in FSDP_SYSTEMS else 'ddp'}"])
    assert call_in_processes(partial(execute_jobs, jobs), count=2)  # one pair of processes, since starting one is slow
    return pairs


@pytest.mark.parametrize("system", RESUMED_SYSTEMS)
def test_a_system_trains_resumes_on_two_processes_and_exports(system, run_pairs):
    actual, expected = run_pairs[system]
    weights = [load_file(run.path / "checkpoints/finetuning/best.safetensors") for run in (actual, expected)]
    torch.testing.assert_close(*weights, atol=2e-5, rtol=0)
    model = sumlab.load(actual.path)
    loaded_weights = {name: weight for name, weight in model.get_named_weights().items() if name in weights[0]}
    assert weights[0].keys() - loaded_weights.keys() == {name for name in weights[0] if name.startswith("heads.")}
    assert all(torch.equal(weight, weights[0][name]) for name, weight in loaded_weights.items())
    rows = actual.predictions
    assert model.summarize([row["source"] for row in rows]) == [row["prediction"] for row in rows]


def update_until_step_three(state, rate, update=TrainingState.update):
    if state.step == 3:
        raise InterruptedError
    return update(state, rate)


def remove_cached_stage(run):
    key = (run.path / "checkpoints/finetuning/key").read_text()
    (run.load_config().cache / "stages" / key).rename(run.path / "cached-stage")


def test_every_system_has_valid_configs_at_each_size():
    names = [name for name in list_shipped_configs() if name.startswith("baselines/") and name.count("/") == 1]
    configs = {name.removeprefix("baselines/"): load_config(name) for name in names}
    for system in SYSTEMS:
        published, base, smoke = (configs[system + suffix] for suffix in ("", "-base", "-smoke"))
        assert published.method == base.method == smoke.method
        assert (base.model.name, smoke.model.name) == ("facebook/bart-base", "scratch")
        assert published.data.corpus == base.data.corpus != smoke.data.corpus
    assert {config.data.corpus for name, config in configs.items() if name.endswith("-xsum")} == {"xsum"}


@pytest.mark.parametrize("size", ["paper", "base"])
@pytest.mark.parametrize(
    ("table", "corpus", "row_count"), [(2, "cnndm", 8), (3, "xsum", 8), (4, "samsum", 2), (5, "meqsum", 3)]
)
def test_table_rows_have_the_shipped_settings_of_their_systems(table, corpus, row_count, size):
    plan = load_plan(f"tables/gecsum/table{table}", [f"size={size}", "contrastive.rounds=3"])
    configs = {entry.label: config for entry in plan.entries for config in entry.configs if config.method != "gecsum"}
    assert len(configs) == row_count
    for label, config in configs.items():
        system = "question-rewards" if "ProphetNet" in label else label.lower()
        suffix = "-base" if size == "base" else "-xsum" if corpus == "xsum" else ""
        keys = {"method", "model", "likelihood", "finetuning", "reranker", "extractor", "gru", "select_by"}
        assert config.model_dump(include=keys) == load_config(f"baselines/{system}{suffix}").model_dump(include=keys)
        assert config.data == plan.entries[-1].configs[0].data
        assert config.data.corpus == corpus


@pytest.mark.parametrize(
    ("system", "override", "message"),
    [
        ("consum", "contrastive.rounds=2", "contrastive: Input should be None"),
        ("seqco", "finetuning.pair_weights.document_generated=0", "all four weights are 0"),
        ("question-rewards", "finetuning.focus_weight=0", "both 0"),
        ("question-rewards", "finetuning={type_weight: 1, type_model: ./missing}", "as an NLI classifier"),
        ("simcls", "reranker.encoder=/missing", "as a BERT or RoBERTa encoder"),
        ("summareranker", "reranker.max_source_tokens=400", "inputs of 527 tokens, but the encoder has 512"),
        ("summareranker", "reranker.metrics=[rogue1]", "unknown scorer 'rogue1'"),
        ("summareranker", "reranker.top_k=7", "top_k 7 is above expert_count 6"),
        ("summareranker", "likelihood=null", "candidate_folds needs a likelihood stage"),
        ("d-hgn", "gru.graph_heads=3", "graph_width 8 is not a multiple of graph_heads 3"),
        ("s-bart", "graphs=/missing.jsonl", "missing.jsonl: no such file"),
        ("s-bart", "model.lora.rank=2", "model.lora must be null"),
    ],
)
def test_a_bad_setting_is_refused_before_training(system, override, message, tmp_path):
    with pytest.raises(UserError, match=message):
        sumlab.run(f"baselines/{system}-smoke", DATA_OVERRIDE, override, f"output_dir={tmp_path / 'run'}")
    assert not (tmp_path / "run/checkpoints").exists()
