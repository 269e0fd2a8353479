"""D-HGN's backbone, search, objective and stage."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from torch import Tensor, nn

from sentmask.config import MaskConfig
from sentmask.gru.backbone import GruBackbone, GruDecoderState, MaskedSources
from sentmask.method import create_starting_gru, load_gru
from sumlab.base.errors import UserError
from sumlab.config.model import ModelConfig
from sumlab.config.stage import StageConfig
from sumlab.decoding.state import DecoderState
from sumlab.engine.source_cache import SourceAttention
from sumlab.models.generation import Candidate
from sumlab.models.preprocessors.base import Source
from sumlab.ops.packing import Packing
from sumlab.runs.run import Run
from sumlab.train.schedule import RateSchedule, learning_rate
from sumlab_baselines.config import STAGE_NAME
from sumlab_baselines.d_hgn.config import Config, DHgnConfig, NetworkConfig
from sumlab_baselines.d_hgn.network import DHgnNetwork
from sumlab_baselines.d_hgn.preprocessor import NodePreprocessor
from sumlab_baselines.graph_model import GraphSummarizer
from sumlab_baselines.graphs import ConceptGraph, GraphStore, load_export_graphs, load_run_graphs
from sumlab_baselines.objective import NllObjective


class CoverageDecoderState(GruDecoderState):
    """Subtracts each step's increase of `weight * sum(max(0, summed attention - 1))` from its log-probabilities."""

    network: DHgnNetwork

    def __init__(self, network: DHgnNetwork, encoded: MaskedSources, weight: float) -> None:
        super().__init__(network, *encoded)
        self.weight = weight

    def decode_step(self, tokens: Tensor, parent_indices: Tensor, packing: Packing) -> Tensor:
        parent_penalties = self._compute_penalties().gather(1, parent_indices)
        log_probs = super().decode_step(tokens, parent_indices, packing)
        return log_probs.sub_(packing.pack(self._compute_penalties() - parent_penalties)[:, None])

    def _compute_penalties(self) -> Tensor:
        return self.weight * (self.network.split_state(self.state)[-1] - 1).relu().sum(2)


class DHgnBackbone(GruBackbone):
    method = "sumlab_baselines.d_hgn"
    config: NetworkConfig
    network: DHgnNetwork

    def create_network(self, word_embeddings: nn.Embedding, config: NetworkConfig) -> DHgnNetwork:
        return DHgnNetwork(word_embeddings, config)

    def encode_sources(self, sources: Sequence[Any], attention: SourceAttention | None) -> MaskedSources:
        return self.network.encode_nodes(sources, self.device), MaskConfig(epsilon=1)

    def create_decoder_state(self, encoded: MaskedSources, hypothesis_count: int, max_steps: int) -> DecoderState:
        return CoverageDecoderState(self.network, encoded, self.config.coverage_penalty)

    def check_source_attention(self) -> None:
        raise UserError("a D-HGN model does not support SentMask's attention")


class DHgn(GraphSummarizer):
    identifier = DHgnBackbone.method
    backbone: DHgnBackbone

    def __init__(self, word_model: Any, store: GraphStore[ConceptGraph]) -> None:
        super().__init__(NodePreprocessor(word_model.preprocessor, store), word_model.backbone, word_model.decoding)

    def select_summaries(self, sources: Sequence[Source], groups: Sequence[Sequence[Candidate]]) -> list[str]:
        def select_summary(group: Sequence[Candidate]) -> str:
            ranked = sorted(group, key=lambda candidate: -candidate.score)[: self.backbone.config.rerank_count]
            return min(ranked, key=lambda candidate: (not candidate.token_ids, _count_repeated_bigrams(candidate))).text

        return [*map(select_summary, groups)]


class DHgnObjective(NllObjective[DHgnConfig]):
    def get_rate_schedules(self, stage: StageConfig) -> dict[str, RateSchedule]:
        def compute_rate(step: int, step_count: int) -> float:
            halving_count = max((step - self.config.halve_from_step) // self.config.halve_every + 1, 0)
            return learning_rate(stage, step, step_count) * 0.5**halving_count

        return {"": compute_rate}


def train(run: Run[Config]) -> DHgn:
    config, store = run.config, load_run_graphs(run, ConceptGraph)
    model = DHgn(create_starting_gru(run, DHgnBackbone), store).move_to_device(config.machine)
    run.train(STAGE_NAME, DHgnObjective(model, run.splits["train"], config), config.finetuning)
    return model


def load(config: ModelConfig) -> DHgn:
    directory = Path(config.name)
    return DHgn(load_gru(directory, NetworkConfig, DHgnBackbone), load_export_graphs(directory, ConceptGraph))


def _count_repeated_bigrams(candidate: Candidate) -> int:
    bigrams = [*pairwise(candidate.token_ids)]
    return len(bigrams) - len(set(bigrams))
