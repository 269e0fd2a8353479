"""Global Encoding's backbone and stage."""

from pathlib import Path

from torch import nn

from sentmask.gru.backbone import GruBackbone
from sentmask.method import create_starting_gru, load_gru
from sumlab.config.model import ModelConfig
from sumlab.config.stage import StageConfig
from sumlab.models.summarizer import Summarizer
from sumlab.runs.run import Run
from sumlab.train.likelihood import LikelihoodObjective
from sumlab.train.schedule import RateSchedule, learning_rate
from sumlab_baselines.global_encoding.config import Config, HalvingConfig, NetworkConfig
from sumlab_baselines.global_encoding.network import GlobalEncodingNetwork


class GlobalEncodingBackbone(GruBackbone):
    method = "sumlab_baselines.global_encoding"

    def create_network(self, word_embeddings: nn.Embedding, config: NetworkConfig) -> GlobalEncodingNetwork:
        return GlobalEncodingNetwork(word_embeddings, config)


class HalvingObjective(LikelihoodObjective):
    config: HalvingConfig

    def get_rate_schedules(self, stage: StageConfig) -> dict[str, RateSchedule]:
        def compute_rate(step: int, step_count: int) -> float:
            epoch, first_epoch = (step - 1) * self.config.epochs // step_count + 1, self.config.halve_from_epoch
            return learning_rate(stage, step, step_count) / 2 ** (max(epoch - first_epoch + 1, 0) if first_epoch else 0)

        return {"": compute_rate}


def train(run: Run[Config]) -> Summarizer:
    model, stage = create_starting_gru(run, GlobalEncodingBackbone), run.config.likelihood
    run.train("likelihood", HalvingObjective(model, run.splits["train"], stage, run.config.cache), stage)
    return model


def load(config: ModelConfig) -> Summarizer:
    return load_gru(Path(config.name), NetworkConfig, GlobalEncodingBackbone)
