"""GOLD's objective and stages."""

from collections.abc import Sequence

from torch import Tensor

from sumlab.data.examples import Split
from sumlab.models.summarizer import Summarizer
from sumlab.runs.run import Run
from sumlab_baselines.gold.config import Config, GoldConfig
from sumlab_baselines.losses import compute_gold_loss
from sumlab_baselines.objective import MovingAverageObjective, TrainingExample
from sumlab_baselines.training import train_summarizer


class GoldObjective(MovingAverageObjective[GoldConfig]):
    """`average_model` gives the importance weights, and `mle_model` the rewards."""

    per_token_terms = ("gold", "smoothing")

    def __init__(self, model: Summarizer, split: Split, config: Config) -> None:
        super().__init__(model, split, config)
        self.mle_model = model.copy_frozen()
        self.weights = {"gold": 1 - self.config.label_smoothing, "smoothing": self.config.label_smoothing}

    def prepare_batch(self, step: int, batch: Sequence[TrainingExample]) -> None:
        if step % self.config.refresh_every == 0 or step % self.steps_per_epoch == 0:
            self.update_average(momentum=0)

    def forward(self, batch: Sequence[TrainingExample]) -> dict[str, Tensor]:
        config, inputs = self.config, ([item.source for item in batch], [[item.reference] for item in batch])
        with self.average_model.inference_mode(), self.mle_model.inference_mode():
            old_scores, mle_scores = self.average_model.score_labels(*inputs), self.mle_model.score_labels(*inputs)
        log_probs, other_log_probs, mask = self.model.score_labels(*inputs)
        loss = compute_gold_loss(
            log_probs,
            old_scores.log_probs,
            mle_scores.log_probs,
            mask,
            config.variant,
            config.min_weight,
            config.min_reward,
        )
        return {"gold": loss * mask.sum(), "smoothing": -other_log_probs.sum()}


def train(run: Run[Config]) -> Summarizer:
    return train_summarizer(run, GoldObjective)
