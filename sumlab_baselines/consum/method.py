"""ConSum's objective and stages."""

from collections.abc import Sequence

from torch import Tensor, nn

from sumlab.data.examples import Split
from sumlab.models.summarizer import Summarizer
from sumlab.runs.run import Run
from sumlab_baselines.consum.config import Config, ConSumConfig
from sumlab_baselines.hidden_states import get_encoder_decoder
from sumlab_baselines.losses import compute_consum_loss
from sumlab_baselines.objective import StepObjective, TrainingExample, create_greedy_decoding, generate_summaries
from sumlab_baselines.training import train_summarizer


class ConSumObjective(StepObjective[Summarizer, ConSumConfig]):
    def __init__(self, model: Summarizer, split: Split, config: Config) -> None:
        super().__init__(model, split, config)
        self.weights = {"consum": 1}
        if self.config.freeze_encoder:
            embeddings = [module for module in model.modules() if isinstance(module, nn.Embedding)]
            for module in (get_encoder_decoder(model).encoder, *embeddings):
                module.requires_grad_(False)

    def prepare_batch(self, step: int, batch: Sequence[TrainingExample]) -> None:
        rows = generate_summaries(self.model, batch, create_greedy_decoding(self.model.decoding))
        for item, row in zip(batch, rows, strict=True):
            item.summaries = [row["token_ids"]]

    def forward(self, batch: Sequence[TrainingExample]) -> dict[str, Tensor]:
        log_probs, _, mask = self.model.score_labels(
            [item.source for item in batch], [[item.reference, *item.summaries] for item in batch]
        )
        loss = compute_consum_loss(
            log_probs[:, 0], mask[:, 0], log_probs[:, 1], mask[:, 1], self.config.length_penalty, self.config.margin
        )
        return {"consum": loss * len(batch)}


def train(run: Run[Config]) -> Summarizer:
    return train_summarizer(run, ConSumObjective, get_encoder_decoder if run.config.finetuning.freeze_encoder else None)
