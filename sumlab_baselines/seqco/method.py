"""SeqCo's objective and stages."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from torch import Tensor, nn
from torch.nn import functional

from sumlab.data.examples import Split
from sumlab.models.summarizer import Summarizer
from sumlab.runs.run import Run
from sumlab_baselines.hidden_states import (
    HiddenStates,
    SummarizerWithHeads,
    encode_token_ids,
    get_encoder_decoder,
    get_hidden_size,
    score_with_states,
)
from sumlab_baselines.losses import compute_seqco_loss
from sumlab_baselines.objective import (
    MovingAverageObjective,
    TrainingExample,
    create_sampling_decoding,
    generate_summaries,
)
from sumlab_baselines.seqco.config import Config, SeqCoConfig
from sumlab_baselines.training import train_summarizer

ATTENTION_HEAD_COUNT = 16


class View(NamedTuple):
    stack: str
    text: str


PAIRS = {
    "document_generated": (View("encoder", "document"), View("encoder", "generated")),
    "document_reference": (View("encoder", "document"), View("encoder", "reference")),
    "reference_generated": (View("encoder", "reference"), View("encoder", "generated")),
    "decoder": (View("decoder", "reference"), View("decoder", "generated")),
}


class SimilarityHead(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.projection = nn.Sequential(nn.Linear(width, 4 * width), nn.ReLU(), nn.Linear(4 * width, width))
        self.attention = nn.MultiheadAttention(width, math.gcd(width, ATTENTION_HEAD_COUNT), batch_first=True)

    def project_states(self, states: HiddenStates) -> HiddenStates:
        return HiddenStates(functional.normalize(self.projection(states.values), dim=-1), states.mask)

    def compute_distance(self, states: HiddenStates, targets: HiddenStates) -> Tensor:
        attended, _ = self.attention(targets.values, states.values, states.values, ~states.mask, need_weights=False)
        return compute_seqco_loss(attended, targets.values, targets.mask)


class SeqCoObjective(MovingAverageObjective[SeqCoConfig]):
    def __init__(self, model: Summarizer, split: Split, config: Config) -> None:
        pair_weights = {name: weight for name, weight in config.finetuning.pair_weights if weight}
        views = sorted({view for name in pair_weights for view in PAIRS[name]})
        heads = {stack: SimilarityHead(get_hidden_size(model)) for stack in sorted({view.stack for view in views})}
        super().__init__(SummarizerWithHeads(model, heads), split, config)
        self.pair_names, self.views, self.weights = [*pair_weights], views, {"likelihood": 1, **pair_weights}

    def prepare_batch(self, step: int, batch: Sequence[TrainingExample]) -> None:
        self.update_average(self.config.momentum)
        if any(view.text == "generated" for view in self.views):
            decoding = create_sampling_decoding(min(self.config.max_sample_length, self.model.decoding.max_length))
            for item, row in zip(batch, generate_summaries(self.model, batch, decoding), strict=True):
                item.summaries = [row["token_ids"]]

    def forward(self, batch: Sequence[TrainingExample]) -> dict[str, Tensor]:
        model: Any = self.model
        scores, encoded, decoded = score_with_states(
            model, [item.source for item in batch], [item.reference for item in batch]
        )
        computed_states = {View("encoder", "document"): encoded, View("decoder", "reference"): decoded}
        states = self._project_views(model, batch, computed_states)
        with self.average_model.inference_mode():
            targets = self._project_views(self.average_model, batch, {})
        sums = {"likelihood": scores.smoothed_losses(self.config.label_smoothing).sum()}
        for name in self.pair_names:
            first, second = PAIRS[name]
            compute_distance = model.heads[first.stack].compute_distance
            distance = compute_distance(states[first], targets[second]) + compute_distance(
                states[second], targets[first]
            )
            sums[name] = distance * len(batch)
        return sums

    def _project_views(
        self, model: Any, batch: Sequence[TrainingExample], computed_states: Mapping[View, HiddenStates]
    ) -> dict[View, HiddenStates]:
        token_ids = {
            "document": [item.source.token_ids for item in batch],
            "reference": [item.reference for item in batch],
            "generated": [summary for item in batch for summary in item.summaries],
        }

        def compute_states(view: View) -> HiddenStates:
            if view.stack == "encoder":
                return encode_token_ids(model, token_ids[view.text])
            return score_with_states(model, [item.source for item in batch], token_ids[view.text])[2]

        return {
            view: model.heads[view.stack].project_states(computed_states.get(view) or compute_states(view))
            for view in self.views
        }


def train(run: Run[Config]) -> Summarizer:
    return train_summarizer(run, SeqCoObjective, get_encoder_decoder)
