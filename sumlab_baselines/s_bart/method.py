"""S-BART's backbone, model, objective and stages."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from sumlab.config.model import ModelConfig
from sumlab.config.stage import StageConfig
from sumlab.engine.source_cache import MultiSourceCache, SourceAttention
from sumlab.engine.transformer import project_states, run_encoder
from sumlab.models.summarizer import Summarizer
from sumlab.ops.packing import Packing
from sumlab.runs.run import Run
from sumlab.runtime.devices import to_device
from sumlab.train.schedule import RateSchedule, learning_rate
from sumlab_baselines.extension import (
    EXTENSION_KEY,
    ExtendedBackbone,
    ExtendedSummarizer,
    load_extended,
    train_extended,
)
from sumlab_baselines.graph_model import GraphSummarizer
from sumlab_baselines.graphs import SELF_LOOP, GraphStore, StructureGraph, load_export_graphs, load_run_graphs
from sumlab_baselines.hidden_states import get_encoder_decoder, get_hidden_size
from sumlab_baselines.objective import NllObjective, TrainingExample
from sumlab_baselines.s_bart.config import Config, SBartConfig
from sumlab_baselines.s_bart.layers import GraphEncoder, GraphFusion
from sumlab_baselines.s_bart.preprocessor import StructurePreprocessor, TokenizedGraph

GRAPH_DROPOUT_RATE = 0.2


class SBartBackbone(ExtendedBackbone):
    sublayer_index = 2  # between source attention and the feed-forward network

    def __init__(self, model: Any) -> None:
        width, rate = get_hidden_size(model), model.backbone.config.dropout
        rate = GRAPH_DROPOUT_RATE if rate is None else rate
        super().__init__(
            model,
            [GraphFusion(width) for _ in get_encoder_decoder(model).decoder.layers],
            actions=GraphEncoder(width, has_relations=False, dropout_rate=rate),
            discourse=GraphEncoder(width, has_relations=True, dropout_rate=rate),
        )

    def encode_sources(self, sources: Sequence[Any], attention: SourceAttention | None) -> MultiSourceCache:
        transformer: Any = self.get_transformer()
        options, graph_caches = self.get_options(transformer), []
        for input_index, name in enumerate(["actions", "discourse"]):
            graphs: list[TokenizedGraph] = [getattr(source, name) for source in sources]
            batch = self.create_source_batch([graph.source for graph in graphs])
            hidden = run_encoder(transformer.encoder, batch.tokens, batch.packing, options)
            packing = Packing.from_lengths([len(graph.node_offsets) for graph in graphs], self.device)
            row_indices, relations = (to_device(array, self.device) for array in _collate_graphs(graphs))
            nodes = self.extension[name](packing.pad(hidden.index_select(0, row_indices)), relations)
            attentions = [sublayer.attentions[input_index] for sublayer in self.extension.sublayers]
            graph_caches.append(project_states(attentions, packing.pack(nodes), packing, options))
        # The discourse graph's tokens, which were encoded last, are the dialogue's.
        source_cache = project_states(transformer.cross_attentions, hidden, batch.packing, options)
        return MultiSourceCache(source_cache, graph_caches)


class SBart(GraphSummarizer, ExtendedSummarizer):
    identifier = "sumlab_baselines.s_bart"

    def __init__(self, model: Summarizer, store: GraphStore[StructureGraph]) -> None:
        inner: Any = model.preprocessor
        super().__init__(StructurePreprocessor(inner, store), SBartBackbone(model), model.decoding)

    def get_manifest(self) -> dict[str, Any]:
        return super().get_manifest() | self.preprocessor.store.get_manifest()


class SBartObjective(NllObjective[SBartConfig]):
    def get_rate_schedules(self, stage: StageConfig) -> dict[str, RateSchedule]:
        graph_stage = stage.model_copy(update={"lr": self.config.graph_lr, "warmup": self.config.graph_warmup})
        return super().get_rate_schedules(stage) | {EXTENSION_KEY: partial(learning_rate, graph_stage)}

    def count_tokens(self, item: TrainingExample) -> int:
        source: Any = item.source
        return super().count_tokens(item) + len(source.actions.source.token_ids)


def train(run: Run[Config]) -> SBart:
    return train_extended(run, partial(SBart, store=load_run_graphs(run, StructureGraph)), SBartObjective)


def load(config: ModelConfig) -> SBart:
    return load_extended(config, partial(SBart, store=load_export_graphs(Path(config.name), StructureGraph)))


def _collate_graphs(graphs: Sequence[TokenizedGraph]) -> tuple[np.ndarray, np.ndarray]:
    """Return each node's row among the packed tokens, and the relations, in which padding has self-loops."""
    node_count = max(len(graph.node_offsets) for graph in graphs)
    relations = np.tile(SELF_LOOP * np.eye(node_count, dtype=np.int64), (len(graphs), 1, 1))
    row_indices, start = [], 0
    for graph, matrix in zip(graphs, relations, strict=True):
        for pair, relation in graph.edges.items():
            matrix[pair] = relation
        row_indices += [start + offset for offset in graph.node_offsets]
        start += len(graph.source.token_ids)
    return np.array(row_indices), relations
