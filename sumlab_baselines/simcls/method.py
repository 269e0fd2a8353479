"""SimCLS's model, objective and stages."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from sumlab.config.model import ModelConfig
from sumlab.data.examples import Split
from sumlab.models.preprocessors.base import Source
from sumlab.models.system import System
from sumlab.runs.run import Run
from sumlab.runtime.devices import to_device
from sumlab_baselines.config import RerankerConfig
from sumlab_baselines.losses import compute_simcls_loss
from sumlab_baselines.objective import StepObjective, TrainingExample, rank_training_candidates
from sumlab_baselines.reranking import EncoderReranker, train_reranker
from sumlab_baselines.simcls.config import Config, SimClsConfig


class SimCls(EncoderReranker[RerankerConfig]):
    identifier = "sumlab_baselines.simcls"
    settings_class = RerankerConfig

    def tokenize_candidates(self, candidates: Sequence[str]) -> list[list[int]]:
        return self.encoder.tokenize_texts(candidates, self.settings.max_candidate_tokens)

    def compute_similarities(self, source: str, candidates: Sequence[list[int]]) -> Tensor:
        source_state = self.encoder(self.encoder.tokenize_texts([source], self.settings.max_source_tokens))
        return functional.cosine_similarity(source_state, self.encoder(candidates))

    def score_candidates(self, sources: Sequence[Source], candidates: Sequence[Sequence[str]]) -> list[list[float]]:
        with self.inference_mode():
            return [
                self.compute_similarities(source.text, self.tokenize_candidates(texts)).tolist()
                for source, texts in zip(sources, candidates, strict=True)
            ]


class SimClsObjective(StepObjective[SimCls, SimClsConfig]):
    """An example's `summaries` are the reference, then the candidates, best first. `targets` are their qualities."""

    def __init__(self, model: SimCls, split: Split, config: Config) -> None:
        super().__init__(model, split, config)
        self.weights = {"simcls": 1}

    def initialize_state(self) -> None:
        self.rows = rank_training_candidates(self, self.model.generator, self.model.candidates_config, "rouge")

    def prepare_batch(self, step: int, batch: Sequence[TrainingExample]) -> None:
        for item in batch:
            row = self.rows[item.index]
            item.summaries = self.model.tokenize_candidates([item.example.summary, *row["candidates"]])
            item.targets = row["qualities"]

    def forward(self, batch: Sequence[TrainingExample]) -> dict[str, Tensor]:
        scores = torch.stack([self.model.compute_similarities(item.example.source, item.summaries) for item in batch])
        qualities = to_device([item.targets for item in batch], self.model.device)
        return {"simcls": compute_simcls_loss(scores[:, 1:], scores[:, 0], self.config.margin, qualities) * len(batch)}


def train(run: Run[Config]) -> System:
    return train_reranker(run, SimCls, lambda model: SimClsObjective(model, run.splits["train"], run.config))


def load(config: ModelConfig) -> SimCls:
    return SimCls.load(Path(config.name))
