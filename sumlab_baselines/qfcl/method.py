"""QFCL's objective and stages."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from sumlab.data.examples import Split
from sumlab.models.summarizer import Summarizer
from sumlab.runs.run import Run
from sumlab.runtime.devices import promote_to_float32
from sumlab_baselines.hidden_states import (
    HiddenStates,
    encode_token_ids,
    get_encoder_decoder,
    get_hidden_size,
    score_with_states,
)
from sumlab_baselines.losses import compute_qfcl_loss
from sumlab_baselines.objective import MovingAverageObjective, TrainingExample
from sumlab_baselines.qfcl.config import Config, QfclConfig
from sumlab_baselines.qfcl.negatives import HardNegativeSampler
from sumlab_baselines.training import train_summarizer


class QfclObjective(MovingAverageObjective[QfclConfig]):
    """An example's `summaries` are its hard negatives, and its `targets` is the reference's key."""

    def __init__(self, model: Summarizer, split: Split, config: Config) -> None:
        super().__init__(model, split, config)
        self.weights = {"likelihood": 1, "contrastive": 1}

    def initialize_state(self) -> None:
        super().initialize_state()
        self.sampler = HardNegativeSampler(example.summary for example in self.split)
        generator = torch.Generator().manual_seed(self.seed)
        vectors = torch.randn(self.config.queue_size, get_hidden_size(self.model), generator=generator)
        self.queue = functional.normalize(vectors).to(self.model.device)

    def get_state(self) -> dict[str, Tensor]:
        return super().get_state() | {"queue": self.queue}

    def prepare_batch(self, step: int, batch: Sequence[TrainingExample]) -> None:
        self.update_average(self.config.momentum)
        keys = self._compute_keys([item.reference for item in batch])
        # This step's loss reads the queue without this batch's keys, which are its positives.
        self.previous_queue, self.queue = self.queue, torch.cat([self.queue, keys])[len(keys) :]
        for item, key in zip(batch, keys, strict=True):
            negatives = self.sampler.sample_negatives(item.example, self.config.hard_negative_count, item.seed)
            item.summaries, item.targets = self.model.preprocessor.tokenize_summaries(item.source, negatives), key

    def forward(self, batch: Sequence[TrainingExample]) -> dict[str, Tensor]:
        config = self.config
        scores, encoded, decoded = score_with_states(
            self.model, [item.source for item in batch], [item.reference for item in batch]
        )
        queries = torch.stack([_pool_states(encoded), _pool_states(decoded)], dim=1)
        losses = [
            compute_qfcl_loss(
                item_queries[None],
                item.targets[None],
                self.previous_queue,
                self._compute_keys(item.summaries)[None],
                config.temperature,
                config.hard_weight,
            )
            for item, item_queries in zip(batch, queries, strict=True)
        ]
        return {"likelihood": -scores.log_probs.sum(), "contrastive": torch.stack(losses).sum()}

    def _compute_keys(self, rows: Sequence[list[int]]) -> Tensor:
        if not rows:
            return self.queue[:0]
        with self.average_model.inference_mode():
            return _pool_states(encode_token_ids(self.average_model, rows))


def _pool_states(states: HiddenStates) -> Tensor:
    """Return the normalized mean, which equals the normalized sum because padding is zero."""
    return functional.normalize(promote_to_float32(states.values).sum(1))


def train(run: Run[Config]) -> Summarizer:
    return train_summarizer(run, QfclObjective, get_encoder_decoder)
