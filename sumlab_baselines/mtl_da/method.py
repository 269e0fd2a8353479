"""MTL-DA's classifier, objective and stages."""

import copy
import random
from collections.abc import Sequence
from typing import Any

from torch import Tensor, nn

from sumlab.data.examples import Split
from sumlab.engine.layers import TransformerStack
from sumlab.engine.prefix_tree import PrefixTrees
from sumlab.engine.transformer import EncoderDecoder
from sumlab.models.preprocessors.base import Source
from sumlab.models.summarizer import Summarizer
from sumlab.runs.run import Run
from sumlab.runtime.devices import to_device
from sumlab_baselines.hidden_states import SummarizerWithHeads, get_encoder_decoder, get_hidden_size
from sumlab_baselines.losses import compute_entailment_loss, compute_soft_sharing_loss
from sumlab_baselines.mtl_da.config import Config, MtlDaConfig
from sumlab_baselines.objective import NllObjective, TrainingExample
from sumlab_baselines.training import train_summarizer

ENTAILED_SHARE = 0.5


class EntailmentModel(SummarizerWithHeads):
    """Adds a copy of the decoder's layers and a classification head. The encoder and the embeddings are shared."""

    def __init__(self, model: Summarizer) -> None:
        width, layers = get_hidden_size(model), copy.deepcopy(get_encoder_decoder(model).decoder.layers)
        classifier = nn.Sequential(nn.Linear(width, width), nn.Tanh(), nn.Linear(width, 2))
        super().__init__(model, {"decoder_layers": layers, "classifier": classifier})

    def classify_pairs(self, pairs: Sequence[list[int]]) -> Tensor:
        """Return `[pairs, 2]` logits. As in BART's classification, the encoder and the decoder both read the pair."""
        backbone: Any = self.backbone
        shared = get_encoder_decoder(self)
        decoder = TransformerStack(
            shared.decoder.embedding, self.heads.decoder_layers, shared.decoder.final_norm, shared.decoder.position_bias
        )
        transformer = EncoderDecoder(shared.encoder, decoder, shared.head, shared.dropout)
        options = backbone.get_options(transformer)
        cache = transformer.encode_sources(backbone.create_source_batch([Source("", pair) for pair in pairs]), options)
        trees = PrefixTrees([[pair] for pair in pairs], backbone.special_tokens.decoder_start_id, self.device)
        hidden = transformer.decode_trees(trees, cache, options)
        return self.heads.classifier(hidden[trees.node_packing.offsets[1:] - 1])

    def compute_decoder_distance(self) -> Tensor:
        decoders = get_encoder_decoder(self).decoder.layers, self.heads.decoder_layers
        return compute_soft_sharing_loss(*([[*layer.parameters()] for layer in layers] for layers in decoders))


class MtlDaObjective(NllObjective[MtlDaConfig]):
    """An example's `summaries` hold one pair, its source followed by a summary. `targets` is the pair's label."""

    model: EntailmentModel

    def __init__(self, model: Summarizer, split: Split, config: Config) -> None:
        super().__init__(EntailmentModel(model), split, config)
        self.check_negatives_exist()
        weight = self.config.likelihood_weight
        self.weights = {"likelihood": weight, "entailment": 1 - weight, "sharing": self.config.sharing_weight}

    def prepare_batch(self, step: int, batch: Sequence[TrainingExample]) -> None:
        max_positions = self.model.backbone.max_positions
        for item in batch:
            generator = random.Random(item.seed)
            is_entailed = generator.random() < ENTAILED_SHARE
            summary = item.example.summary if is_entailed else self.sample_negative(item, generator)
            [summary_ids] = self.model.preprocessor.tokenize_summaries(item.source, [summary])
            source_ids = item.source.token_ids[: max_positions and max_positions - len(summary_ids)]
            item.summaries, item.targets = [source_ids + summary_ids], is_entailed or summary == item.example.summary

    def count_tokens(self, item: TrainingExample) -> int:
        return super().count_tokens(item) + len(item.summaries[0])  # the pair is both encoded and decoded

    def forward(self, batch: Sequence[TrainingExample]) -> dict[str, Tensor]:
        logits = self.model.classify_pairs([item.summaries[0] for item in batch])
        labels = to_device([item.targets for item in batch], self.model.device)
        return super().forward(batch) | {
            "entailment": compute_entailment_loss(logits, labels) * len(batch),
            "sharing": self.model.compute_decoder_distance() * len(batch),
        }


def train(run: Run[Config]) -> Summarizer:
    return train_summarizer(run, MtlDaObjective, get_encoder_decoder)
