"""SummaReranker's network, and its pool of candidates from two searches."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from sumlab.config.decoding import DecodingConfig, StrategyConfig
from sumlab.models.generation import Candidate
from sumlab.models.preprocessors.base import Source
from sumlab.models.summarizer import Summarizer
from sumlab.runtime.devices import promote_to_float32
from sumlab_baselines.encoders import TextEncoder
from sumlab_baselines.reranking import EncoderReranker
from sumlab_baselines.summareranker.config import MixtureConfig

MIN_NOISE_DEVIATION = 0.01


def list_strategies[Strategy: StrategyConfig](strategy: Strategy) -> list[Strategy]:
    """Return `strategy`, preceded by plain beam search if it is diverse beam search."""
    return (
        [strategy.model_copy(update={"diversity_penalty": 0}), strategy] if strategy.diversity_penalty else [strategy]
    )


class PoolingGenerator(Summarizer):
    """Shares the weights of `model`, and returns the candidates of each of `list_strategies`."""

    identifier = "sumlab_baselines.summareranker/generator"

    def __init__(self, model: Summarizer) -> None:
        super().__init__(model.preprocessor, model.backbone, model.decoding)

    def generate(
        self, sources: Sequence[Source], seeds: Sequence[int], decoding: DecodingConfig
    ) -> list[list[Candidate]]:
        pools: list[list[Candidate]] = [[] for _ in sources]
        for strategy in list_strategies(decoding):
            for pool, candidates in zip(pools, super().generate(sources, seeds, strategy), strict=True):
                pool.extend(candidates)
        return pools


class MixtureOfExperts(nn.Module):
    """Maps states `[rows, input_size]` to logits `[rows, metrics]`, with one top-k gate per metric."""

    def __init__(self, input_size: int, config: MixtureConfig) -> None:
        super().__init__()
        width, gate_shape = config.width, (len(config.metrics), config.expert_count, config.width)
        self.shared, self.top_k = _create_mlp(input_size, width), config.top_k
        self.experts = nn.ModuleList(_create_mlp(width, width) for _ in range(config.expert_count))
        self.gate_weight, self.noise_weight = (nn.Parameter(torch.zeros(gate_shape)) for _ in range(2))
        self.output = nn.Linear(width, len(config.metrics))

    def compute_gates(self, hidden: Tensor, noise: Tensor | None = None) -> Tensor:
        """Return `[rows, metrics, experts]`. In training, `noise` is a standard normal draw of that shape."""
        logits = torch.einsum("rw,mew->rme", hidden, self.gate_weight)
        if noise is not None:
            deviations = functional.softplus(torch.einsum("rw,mew->rme", hidden, self.noise_weight))
            logits = logits + noise * (deviations + MIN_NOISE_DEVIATION)
        top_logits, top_indices = logits.topk(self.top_k)
        return torch.full_like(logits, -torch.inf).scatter(-1, top_indices, top_logits).softmax(-1)

    def forward(self, states: Tensor, noise: Tensor | None = None) -> Tensor:
        hidden = self.shared(states)
        expert_logits = torch.stack([self.output(expert(hidden)) for expert in self.experts], dim=-1)
        # The gates sum to 1, so mixing after the linear output equals mixing before it.
        return (self.compute_gates(hidden, noise) * promote_to_float32(expert_logits)).sum(-1)


class SummaReranker(EncoderReranker[MixtureConfig]):
    identifier = "sumlab_baselines.summareranker"
    settings_class = MixtureConfig

    def __init__(self, generator: Summarizer, encoder: TextEncoder, settings: MixtureConfig) -> None:
        super().__init__(PoolingGenerator(generator), encoder, settings)
        self.head = MixtureOfExperts(encoder.hf_model.config.hidden_size, settings)

    def get_max_input_length(self) -> int:
        return self.settings.max_source_tokens + self.settings.max_candidate_tokens - 1

    def tokenize_pairs(self, source: str, candidates: Sequence[str]) -> list[list[int]]:
        """Return `<s> source </s> candidate </s>` for each candidate. The two texts are truncated separately."""
        [source_ids] = self.encoder.tokenize_texts([source], self.settings.max_source_tokens)
        rows = self.encoder.tokenize_texts(candidates, self.settings.max_candidate_tokens)
        return [source_ids + candidate_ids[1:] for candidate_ids in rows]

    def score_candidates(self, sources: Sequence[Source], candidates: Sequence[Sequence[str]]) -> list[list[float]]:
        with self.inference_mode():
            return [
                self.head(self.encoder(self.tokenize_pairs(source.text, texts))).sigmoid().mean(1).tolist()
                for source, texts in zip(sources, candidates, strict=True)
            ]


def _create_mlp(input_size: int, width: int) -> nn.Module:
    return nn.Sequential(nn.Linear(input_size, width), nn.ReLU(), nn.Linear(width, width))
