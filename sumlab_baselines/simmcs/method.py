"""SimMCS's objective and stages."""

import random
from collections.abc import Sequence

import torch
from torch import Tensor

from gecsum.losses import sequence_scores
from sumlab.data.examples import Split
from sumlab.models.summarizer import Summarizer
from sumlab.runs.run import Run
from sumlab.runtime.devices import to_device
from sumlab_baselines.hidden_states import get_encoder_decoder
from sumlab_baselines.losses import compute_simmcs_loss
from sumlab_baselines.objective import StepObjective, TrainingExample, rank_training_candidates
from sumlab_baselines.simmcs.config import Config, SimMcsConfig
from sumlab_baselines.simmcs.key_dropout import sample_visible_keys, score_with_visible_keys
from sumlab_baselines.training import train_summarizer


class SimMcsObjective(StepObjective[Summarizer, SimMcsConfig]):
    """An example's `summaries` are the negative, then the candidates, best first. Its `targets` are their qualities."""

    def __init__(self, model: Summarizer, split: Split, config: Config) -> None:
        super().__init__(model, split, config)
        self.check_negatives_exist()
        stage = self.config
        self.weights = {
            "ranking": stage.ranking_weight,
            "absolute": stage.absolute_weight,
            "likelihood": stage.likelihood_weight,
        }
        self.initial_model = model.copy_frozen()  # a resumed run must generate the same candidates

    def initialize_state(self) -> None:
        self.rows = rank_training_candidates(self, self.initial_model, self.config.candidates, "rouge")
        del self.initial_model

    def prepare_batch(self, step: int, batch: Sequence[TrainingExample]) -> None:
        for item in batch:
            row, negative = self.rows[item.index], self.sample_negative(item, random.Random(item.seed))
            item.summaries = self.model.preprocessor.tokenize_summaries(item.source, [negative, *row["candidates"]])
            item.targets = row["qualities"]

    def forward(self, batch: Sequence[TrainingExample]) -> dict[str, Tensor]:
        terms = [*map(self._compute_terms, batch)]
        return {name: torch.stack([values[name] for values in terms]).sum() for name in self.weights}

    def _compute_terms(self, item: TrainingExample) -> dict[str, Tensor]:
        config, generator = self.config, torch.Generator().manual_seed(item.seed)
        summaries = [item.reference, *item.summaries]
        visible_keys = sample_visible_keys(len(summaries), max(map(len, summaries)), config.key_dropout, generator)
        token_scores = score_with_visible_keys(self.model, item.source, summaries, visible_keys)
        scores = config.score_scale * sequence_scores(token_scores.log_probs, token_scores.mask, config.length_penalty)
        qualities = to_device([item.targets], self.model.device)
        loss = compute_simmcs_loss(scores[None, 2:], qualities, scores[1:2], generator)
        return loss._asdict() | {"likelihood": token_scores.smoothed_losses(config.label_smoothing)[0].sum()}


def train(run: Run[Config]) -> Summarizer:
    return train_summarizer(run, SimMcsObjective, get_encoder_decoder)
