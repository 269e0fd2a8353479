"""SummaReranker's objective and stages."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gecsum.folds import generate_held_out_candidates
from sumlab.base.files import compute_digest
from sumlab.candidates.generation import map_documents, score_candidates
from sumlab.candidates.scorers import resolve_scorer
from sumlab.config.model import ModelConfig
from sumlab.data.batches import batch_sequentially
from sumlab.data.examples import Split
from sumlab.models.system import System
from sumlab.runs.run import Run
from sumlab.runtime.devices import to_device
from sumlab.shards import Row, get_cache_entry
from sumlab_baselines.losses import compute_summareranker_loss
from sumlab_baselines.objective import StepObjective, TrainingExample, rank_training_candidates
from sumlab_baselines.reranking import train_reranker
from sumlab_baselines.summareranker.config import Config, SummaRerankerConfig
from sumlab_baselines.summareranker.model import SummaReranker, list_strategies

LABELING_BATCH_SIZE = 256  # documents


def select_training_pair(candidates: Sequence[str], qualities: Sequence[Sequence[float]]) -> Row:
    """Return the best and the worst of the "candidates" by their summed `[metrics, candidates]` qualities.

    Their "labels", `[2, metrics]`, are true where a quality is the maximum over all candidates.
    """
    table = np.array(qualities).T
    indices = [table.sum(1).argmax(), table.sum(1).argmin()]
    return {"candidates": [candidates[index] for index in indices], "labels": (table == table.max(0))[indices].tolist()}


class SummaRerankerObjective(StepObjective[SummaReranker, SummaRerankerConfig]):
    """An example's `summaries` are the encoder's inputs for its training pair, and its `targets` are their labels."""

    def __init__(
        self, model: SummaReranker, split: Split, config: Config, candidates: Sequence[Sequence[str]] | None = None
    ) -> None:
        super().__init__(model, split, config)
        self.candidates, self.weights = candidates, {"summareranker": 1}
        self.scorers = [*map(resolve_scorer, model.settings.metrics)]

    def initialize_state(self) -> None:
        generator, split = self.model.generator, self.split
        candidates = self.candidates or [
            row["candidates"]
            for row in rank_training_candidates(self, generator, self.model.candidates_config, "rouge")
        ]

        def label_batch(indices: Sequence[int]) -> list[Row]:
            examples, groups = split.select(indices), [candidates[index] for index in indices]
            qualities = [score_candidates(generator, scorer, examples, groups) for scorer in self.scorers]
            return [*map(select_training_pair, groups, zip(*qualities, strict=True), strict=True)]

        key_parts = [split.fingerprint, generator.compute_fingerprint(), candidates, self.model.settings.metrics]
        entry = get_cache_entry(self.cache, "qualities", *key_parts, *self.scorers)
        self.rows = map_documents(batch_sequentially(len(split), LABELING_BATCH_SIZE), label_batch, entry, "labeling")

    def prepare_batch(self, step: int, batch: Sequence[TrainingExample]) -> None:
        for item in batch:
            row = self.rows[item.index]
            item.summaries = self.model.tokenize_pairs(item.example.source, row["candidates"])
            item.targets = row["labels"]

    def count_tokens(self, item: TrainingExample) -> int:
        return sum(map(len, item.summaries))

    def forward(self, batch: Sequence[TrainingExample]) -> dict[str, Tensor]:
        model = self.model
        labels = to_device([row for item in batch for row in item.targets], model.device)
        noise_shape = (2, len(self.scorers), model.settings.expert_count)
        noise = [torch.randn(noise_shape, generator=torch.Generator().manual_seed(item.seed)) for item in batch]
        states = model.encoder([row for item in batch for row in item.summaries])
        logits = model.head(states, to_device(torch.cat(noise), model.device))
        return {"summareranker": compute_summareranker_loss(logits, labels) * len(batch)}

    def get_settings(self) -> Any:
        return [super().get_settings(), compute_digest(self.candidates)]

    def get_plugins(self) -> list[Any]:
        return [*super().get_plugins(), *self.scorers]


def train(run: Run[Config]) -> System:
    config, split = run.config, run.splits["train"]

    def create_objective(model: SummaReranker) -> SummaRerankerObjective:
        if not (split and (fold_count := config.finetuning.candidate_folds)):
            return SummaRerankerObjective(model, split, config)
        strategies = list_strategies(config.reranker.candidates)
        pools = [generate_held_out_candidates(run, fold_count, strategy) for strategy in strategies]
        return SummaRerankerObjective(model, split, config, [[*chain(*groups)] for groups in zip(*pools, strict=True)])

    return train_reranker(run, SummaReranker, create_objective)


def load(config: ModelConfig) -> SummaReranker:
    return SummaReranker.load(Path(config.name))
