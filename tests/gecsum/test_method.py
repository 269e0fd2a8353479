"""Whole runs of the contrastive stage's variants."""

import pytest
import torch

import sumlab
from gecsum import folds
from sumlab.base.files import read_jsonl
from sumlab.train.likelihood import LikelihoodObjective
from tests.workers import run_in_processes

ON_POLICY = [
    "likelihood.epochs=1",
    "contrastive={loss: policy_gradient, rounds: 3, round_size: 6, kl_weight: 0.1, debias_length: true}",
    "contrastive={scorer: {rouge: 1, information: 1}, candidates: {do_sample: true}}",
]


def test_fold_models_never_train_on_the_documents_that_they_summarize(tmp_path, monkeypatch):
    training_sources, summarized_sources = {}, {}
    prepare_examples, generate_candidates = LikelihoodObjective.prepare_examples, folds.generate_candidates

    def record_training(self, *arguments):
        training_sources[self.model] = {example.source for example in self.split}
        return prepare_examples(self, *arguments)

    def record_generation(model, sources, *arguments):
        summarized_sources[model] = {source.text for source in sources}
        return generate_candidates(model, sources, *arguments)

    monkeypatch.setattr(LikelihoodObjective, "prepare_examples", record_training)
    monkeypatch.setattr("gecsum.folds.generate_candidates", record_generation)
    sumlab.run("gecsum/smoke", "contrastive.candidate_folds=3", "likelihood.epochs=1", f"output_dir={tmp_path}/run")
    assert [*map(len, summarized_sources.values())] == [8, 8, 8]
    for model, sources in summarized_sources.items():
        assert (len(training_sources[model]), len(training_sources[model] | sources)) == (16, 24)


def test_on_policy_training_does_not_depend_on_a_resume_or_the_process_count(tmp_path):
    def run_variant(name, count=1, kill_at=None):
        overrides = [*ON_POLICY, "model.dropout=0", "machine.save_minutes=0", f"output_dir={tmp_path}/{name}/run"]
        if kill_at:
            assert not run_in_processes("gecsum/smoke", overrides, count, kill_at)
        assert run_in_processes("gecsum/smoke", overrides, count)
        rewards = [record["reward"] for record in read_jsonl(tmp_path / name / "run/log.jsonl") if "reward" in record]
        return rewards, sumlab.load(tmp_path / name / "run").state_dict()

    expected_rewards, expected_weights = run_variant("unbroken")
    rewards, weights = run_variant("resumed", kill_at=(0, "gecsum.objective.ContrastiveObjective.forward", 4))
    assert rewards == expected_rewards
    torch.testing.assert_close(weights, expected_weights, rtol=0, atol=0)
    assert run_variant("parallel", count=2)[0] == pytest.approx(expected_rewards, abs=1e-3)
