"""The self-critical objective and its stages."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from torch import Tensor

from sumlab.candidates.generation import map_documents, score_candidates
from sumlab.data.examples import Split
from sumlab.models.scoring import score_in_batches
from sumlab.models.summarizer import Summarizer
from sumlab.runs.run import Run
from sumlab.runtime.devices import to_device
from sumlab.shards import Row
from sumlab_baselines.losses import compute_self_critical_loss
from sumlab_baselines.objective import (
    StepObjective,
    TrainingExample,
    create_greedy_decoding,
    create_sampling_decoding,
    generate_summaries,
)
from sumlab_baselines.question_rewards.config import Config, QuestionRewardsConfig
from sumlab_baselines.question_rewards.reward import QuestionReward
from sumlab_baselines.training import train_summarizer


class QuestionRewardsObjective(StepObjective[Summarizer, QuestionRewardsConfig]):
    """An example's `summaries` hold its sample. Its `targets` are that sample's "reward" and "advantage"."""

    def __init__(self, model: Summarizer, split: Split, config: Config, reward: QuestionReward) -> None:
        super().__init__(model, split, config)
        self.reward = reward
        self.weights = {"likelihood": 1 - self.config.policy_weight, "policy": self.config.policy_weight}

    def prepare_batch(self, step: int, batch: Sequence[TrainingExample]) -> None:
        model = self.model
        samples = generate_summaries(model, batch, create_sampling_decoding(model.decoding.max_length))
        greedy_summaries = generate_summaries(model, batch, create_greedy_decoding(model.decoding))
        for item, sample in zip(batch, samples, strict=True):
            item.summaries = [sample["token_ids"]]

        def rate_samples(indices: Sequence[int]) -> list[Row]:
            items = [batch[index] for index in indices]
            texts = [[samples[index]["text"], greedy_summaries[index]["text"]] for index in indices]
            rewards = score_candidates(model, self.reward, [item.example for item in items], texts)
            sources, labels = [item.source for item in items], [item.summaries for item in items]
            log_probs = score_in_batches(model, sources, labels, lambda scores: scores.log_probs.sum(2))
            return [
                {"reward": reward, "advantage": reward - baseline, "log_prob": log_prob / len(item.reference)}
                for item, (reward, baseline), [log_prob] in zip(items, rewards, log_probs, strict=True)
            ]

        rows = map_documents([range(len(batch))], rate_samples, None, "scoring samples")
        # `max(0, loss)` applies to the global batch, so its sign is computed before the batch is divided.
        self.is_policy_loss_positive = sum(row["advantage"] * row["log_prob"] for row in rows) < 0
        for item, row in zip(batch, rows, strict=True):
            item.targets = row

    def forward(self, batch: Sequence[TrainingExample]) -> dict[str, Tensor]:
        with self.model.disable_dropout():  # as in sampling, and in the computation of the sign
            log_probs, _, mask = self.model.score_labels(
                [item.source for item in batch], [[item.reference, *item.summaries] for item in batch]
            )
        rewards, advantages = (
            to_device([item.targets[key] for item in batch], self.model.device) for key in ("reward", "advantage")
        )
        policy_loss = compute_self_critical_loss(log_probs[:, 1].sum(1) / mask[:, 0].sum(1), advantages)
        return {
            "likelihood": -log_probs[:, 0].sum(),
            "policy": policy_loss * len(batch) * self.is_policy_loss_positive,
            "reward": rewards.sum(),
        }

    def get_plugins(self) -> list[Any]:
        return [*super().get_plugins(), self.reward]


def train(run: Run[Config]) -> Summarizer:
    reward = QuestionReward(run.config.finetuning)

    def check_reward(model: Summarizer) -> None:
        """Load `type_model`, so that an error in it is raised before any training."""
        reward(model, [""], [""], [""])

    return train_summarizer(run, partial(QuestionRewardsObjective, reward=reward), check_reward)
