"""Maximum likelihood with label smoothing."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from torch import Tensor

from sumlab.config.stage import LikelihoodConfig
from sumlab.data.examples import Split
from sumlab.models.preprocessors.base import Source
from sumlab.models.summarizer import Summarizer
from sumlab.shards import LazySequence
from sumlab.train.objective import Objective


class LikelihoodExample(NamedTuple):
    source: Source
    labels: list[int]


class LikelihoodObjective(Objective[LikelihoodExample]):
    model: Summarizer

    def __init__(self, model: Summarizer, split: Split, config: LikelihoodConfig, cache: Path) -> None:
        super().__init__()
        self.model, self.split, self.config, self.cache = model, split, config, cache
        self.weights = {"likelihood": 1}
        self.pass_count, self.pass_size = config.epochs, len(split)

    def prepare_examples(self, pass_index: int, directory: Path) -> Sequence[LikelihoodExample]:
        sources = self.model.preprocessor.tokenize_split(self.split, self.cache)

        def create_example(index: int) -> LikelihoodExample:
            source = sources[index]
            return LikelihoodExample(
                source, *self.model.preprocessor.tokenize_summaries(source, [self.split[index].summary])
            )

        return LazySequence(len(sources), create_example)

    def count_tokens(self, item: LikelihoodExample) -> int:
        return len(item.source.token_ids) + len(item.labels)

    def get_denominators(self, batch: Sequence[LikelihoodExample]) -> dict[str, int]:
        return {"likelihood": sum(len(example.labels) for example in batch)}

    def forward(self, batch: Sequence[LikelihoodExample]) -> dict[str, Tensor]:
        scores = self.model.score_labels([example.source for example in batch], [[example.labels] for example in batch])
        return {"likelihood": scores.smoothed_losses(self.config.label_smoothing).sum()}

    def get_settings(self) -> Any:
        return self.split.fingerprint
