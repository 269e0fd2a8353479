"""sumlab's side of each benchmark."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

import sumlab
from benchmarks.measuring import Job, Results, measure_phase, run_job
from benchmarks.peers import allocate_gradients, compute_contrastive_loss
from gecsum.scorers import one_way
from sentmask.config import Extraction, MaskConfig
from sentmask.extractors.textrank import TextRank
from sentmask.model import SentMask
from sumlab.config.stage import LikelihoodConfig
from sumlab.data.batches import batch_sequentially
from sumlab.data.examples import Example, Split
from sumlab.models.generation import Candidate, generate_for_texts
from sumlab.ops.float16 import USES_BEFORE_PACKING
from sumlab.train.gradient import GradientAccumulator
from sumlab.train.likelihood import LikelihoodObjective
from sumlab.train.objective import Objective
from sumlab.train.state import TrainingState


def load_model(job: Job) -> Any:
    model = sumlab.load(job["model"], device="cpu", precision=job.get("precision", "float32"))
    if job.get("perturbed"):  # as after training, the weights no longer fit float16
        for weight in model.parameters():
            weight.data *= 1 + 2**-20
    if job.get("masked"):
        model = (
            SentMask(TextRank(Extraction(name="textrank")), model, MaskConfig()).move_to_device(model.machine).eval()
        )
    for _ in range(USES_BEFORE_PACKING + 1):
        model.summarize(["Warm up. Twice."], max_length=4)
    return model


def list_texts(sources: Any, groups: Sequence[Sequence[Candidate]]) -> list[list[str]]:
    """Keep duplicates and the search's order, as the peers do."""
    return [[candidate.text for candidate in group] for group in groups]


def run_beam_search(job: Job) -> Results:
    model, results = load_model(job), Results()
    with measure_phase(results, "search") as result:
        result["output"] = model.summarize(job["sources"], beams=job["beams"], **job.get("decoding", {}))
    return results


def run_gecsum_round(job: Job) -> Results:
    model, results, count = load_model(job), Results(), job["beams"]
    with measure_phase(results, "search") as result:
        decoding = model.decoding.model_copy(update={"beams": count, "diversity_penalty": 1})
        candidates = generate_for_texts(model, job["sources"], decoding, list_texts)
        result["output"] = texts = [text for group in candidates for text in group]
    with measure_phase(results, "self-score") as result:
        result["output"] = one_way(
            model, [], [reference for reference in job["references"] for _ in range(count)], texts
        )
    allocate_gradients(model)
    with measure_phase(results, "step") as result:
        for source, reference, group in zip(
            model.preprocessor.tokenize_sources(job["sources"]), job["references"], candidates, strict=True
        ):
            scores = model.score_labels([source], [model.preprocessor.tokenize_summaries(source, [reference, *group])])
            compute_contrastive_loss(scores.log_probs[0], scores.mask[0]).backward()
        result["output"] = [torch.nn.utils.get_total_norm([weight.grad for weight in model.parameters()]).item()]
    return results


def run_likelihood_epoch(job: Job) -> Results:
    model, results, stage = load_model(job), Results(), LikelihoodConfig(batch_size=job["batch"])
    pairs = zip(job["sources"], job["references"], strict=True)
    with tempfile.TemporaryDirectory() as directory, measure_phase(results, "epoch"):
        split = Split.from_examples(Example("", source, (summary,)) for source, summary in pairs)
        train_one_pass(
            LikelihoodObjective(model, split, stage, Path(directory)), TrainingState(model, stage), Path(directory)
        )
    return results


def train_one_pass(objective: Objective[Any], state: TrainingState, directory: Path) -> None:
    train_on_examples(objective, state, objective.prepare_examples(0, directory))


def train_on_examples(objective: Objective[Any], state: TrainingState, examples: Sequence[Any]) -> None:
    """Run the training loop's updates. As for the peers, there is no validation or checkpoint."""
    gradient = GradientAccumulator(objective.train())
    for batch in batch_sequentially(len(examples), state.stage.batch_size):
        gradient.accumulate([examples[index] for index in batch])
        state.update(state.stage.lr)


if __name__ == "__main__":
    run_job({"search": run_beam_search, "round": run_gecsum_round, "epoch": run_likelihood_epoch})
