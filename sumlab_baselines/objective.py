"""The base of the systems' objectives. Each pass is one update, so per-update work and state fit the shared loop."""

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gecsum.config import ContrastiveConfig
from gecsum.rounds import CandidateRanker
from sumlab.base.errors import UserError
from sumlab.base.filenames import LATEST_CHECKPOINT_PATTERN
from sumlab.candidates.generation import generate_candidates
from sumlab.candidates.reranker import Reranker
from sumlab.config.decoding import CandidatesConfig, DecodingConfig
from sumlab.data.examples import Example, Split
from sumlab.models.preprocessors.base import Source
from sumlab.models.summarizer import Summarizer
from sumlab.shards import Row
from sumlab.train.checkpoints import assign_weights, save_tensors, verify_checkpoint
from sumlab.train.objective import Objective
from sumlab_baselines.config import BaselineConfig, FinetuningConfig, SmoothedFinetuningConfig


@dataclass
class TrainingExample:
    index: int  # in the training split
    example: Example
    source: Source
    reference: list[int]
    seed: int  # of this example at this step, so that random draws do not depend on ranks or micro-batches
    summaries: Sequence[list[int]] = ()  # the token ids of samples, candidates or negatives
    targets: Any = None  # qualities, rewards, labels or a key vector


class StepObjective[Model: Summarizer | Reranker, Stage: FinetuningConfig](Objective[TrainingExample]):
    model: Model
    per_token_terms: tuple[str, ...] = ("likelihood",)  # the other terms are means over examples

    def __init__(self, model: Model, split: Split, config: BaselineConfig) -> None:
        super().__init__()
        stage: Any = config.finetuning
        split = split[: stage.max_examples]
        self.model, self.split, self.seed, self.cache = model, split, config.seed, config.cache
        self.config: Stage = stage
        self.pass_size = min(stage.batch_size, len(split))
        self.steps_per_epoch = self.passes_per_validation = len(split) // max(self.pass_size, 1)
        self.pass_count = stage.steps or stage.epochs * self.steps_per_epoch
        self.sources: Sequence[Source] = ()

    def initialize_state(self) -> None:
        """Called once on every process, before the first `prepare_batch` and before any saved state is loaded."""

    def get_state(self) -> dict[str, Tensor]:
        """The tensors that `prepare_batch` updates. They are saved with each checkpoint and restored in place."""
        return {}

    def prepare_batch(self, step: int, batch: Sequence[TrainingExample]) -> None:
        """Update the state, and set the `summaries` and `targets` of the global batch. Called on every process."""

    def prepare_examples(self, pass_index: int, directory: Path) -> Sequence[TrainingExample]:
        preprocessor = self.model.preprocessor
        if not self.sources:
            self.sources = preprocessor.tokenize_split(self.split, self.cache)
            self.initialize_state()
            if (state := self.get_state()) and any(directory.glob(LATEST_CHECKPOINT_PATTERN)):
                verify_checkpoint(path := _get_state_path(directory, pass_index))
                assign_weights(state, path)
        epoch, batch_index = divmod(pass_index, self.steps_per_epoch)
        order = np.random.default_rng([self.seed, epoch]).permutation(len(self.split))
        batch = []
        for index in order[batch_index * self.pass_size :][: self.pass_size].tolist():
            example, source = self.split[index], self.sources[index]
            [reference] = preprocessor.tokenize_summaries(source, [example.summary])
            seed = int(np.random.default_rng([self.seed, pass_index, index]).integers(2**63))
            batch.append(TrainingExample(index, example, source, reference, seed))
        self.prepare_batch(pass_index, batch)
        return batch

    def check_negatives_exist(self) -> None:
        if len(self.split) == 1:
            raise UserError("this method draws a negative from another example, so it needs 2 or more to train on")

    def sample_negative(self, item: TrainingExample, generator: random.Random) -> str:
        """Return the reference of a random other example."""
        return self.split[(item.index + generator.randrange(1, len(self.split))) % len(self.split)].summary

    def save_state(self, pass_index: int, directory: Path) -> None:
        if state := self.get_state():
            save_tensors(_get_state_path(directory, pass_index), state)

    def prune_state(self, pass_index: int, directory: Path) -> None:
        for path in set(directory.glob("state-*.safetensors")) - {_get_state_path(directory, pass_index)}:
            path.unlink()

    def count_tokens(self, item: TrainingExample) -> int:
        return len(item.source.token_ids) + len(item.reference) + sum(map(len, item.summaries))

    def get_denominators(self, batch: Sequence[TrainingExample]) -> dict[str, int]:
        token_count = sum(len(item.reference) for item in batch)
        return defaultdict(lambda: len(batch), dict.fromkeys(self.per_token_terms, token_count))

    def get_settings(self) -> Any:
        return self.split.fingerprint

    def get_plugins(self) -> list[Any]:
        return self.model.get_plugins()


class NllObjective[Stage: SmoothedFinetuningConfig](StepObjective[Summarizer, Stage]):
    """The reference's smoothed NLL, for a system whose contribution is its architecture."""

    def __init__(self, model: Summarizer, split: Split, config: BaselineConfig) -> None:
        super().__init__(model, split, config)
        self.weights = {"likelihood": 1}

    def forward(self, batch: Sequence[TrainingExample]) -> dict[str, Tensor]:
        scores = self.model.score_labels([item.source for item in batch], [[item.reference] for item in batch])
        return {"likelihood": scores.smoothed_losses(self.config.label_smoothing).sum()}


class MovingAverageObjective[Stage: FinetuningConfig](StepObjective[Summarizer, Stage]):
    """An objective with `average_model`, a frozen copy whose weights are a moving average of the model's."""

    def __init__(self, model: Summarizer, split: Split, config: BaselineConfig) -> None:
        super().__init__(model, split, config)
        self.average_model = model.copy_frozen()

    def initialize_state(self) -> None:
        self.update_average(momentum=0)

    def get_state(self) -> dict[str, Tensor]:
        averages = self.average_model.get_named_weights()
        return {name: averages[name] for name, weight in self.model.get_named_weights().items() if weight.requires_grad}

    @torch.no_grad()
    def update_average(self, momentum: float) -> None:
        averages = self.average_model.get_named_weights()
        for name, weight in self.model.get_named_weights().items():
            if weight.requires_grad:
                averages[name].lerp_(weight.to(averages[name].dtype), 1 - momentum)


def generate_summaries(model: Summarizer, batch: Sequence[TrainingExample], decoding: DecodingConfig) -> list[Row]:
    """Return the "text" and "token_ids" of one sample for each example. Every process must call this."""
    rows = generate_candidates(model, [item.source for item in batch], decoding, batch[0].seed, entry=None)
    return [{"text": row["candidates"][0], "token_ids": row["token_ids"][0]} for row in rows]


def create_greedy_decoding(decoding: DecodingConfig) -> DecodingConfig:
    """Greedy search under the constraints of `decoding`, expressed as top-1 sampling, which returns token ids."""
    constraints = decoding.model_dump(include={"min_length", "max_length", "no_repeat_ngram"})
    return DecodingConfig(beams=1, do_sample=True, top_k=1, **constraints)


def create_sampling_decoding(max_length: int) -> DecodingConfig:
    """Sampling from the model's own distribution, with no other constraint than `max_length`."""
    return DecodingConfig(beams=1, do_sample=True, no_repeat_ngram=0, max_length=max_length)


def rank_training_candidates(
    objective: StepObjective[Any, Any], generator: Summarizer, candidates: CandidatesConfig, scorer: str
) -> list[Row]:
    """Return the "candidates" and "qualities" of every training example, best first. Every process must call this."""
    config = ContrastiveConfig(candidates=candidates, scorer=scorer, pseudo_weight=0)
    ranker = CandidateRanker(generator, config, objective.cache)
    return ranker.rank_candidates(objective.split, objective.sources, objective.seed)


def _get_state_path(directory: Path, pass_index: int) -> Path:
    return directory / f"state-{pass_index}.safetensors"
