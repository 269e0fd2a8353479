"""What D-HGN and S-BART share: sources with graphs, and the option `graphs` of `summarize`."""

import copy
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sumlab.config.loading import validate_values
from sumlab.data.examples import Split
from sumlab.models.preprocessors.base import Source
from sumlab.models.preprocessors.wrapper import PreprocessorWrapper
from sumlab.models.summarizer import Summarizer
from sumlab.shards import LazySequence
from sumlab_baselines.config import GraphFilesConfig
from sumlab_baselines.graphs import DialogueGraph, GraphStore


@dataclass(frozen=True)
class GraphPreprocessor[Graph: DialogueGraph](PreprocessorWrapper):
    store: GraphStore[Graph]

    @abstractmethod
    def tokenize_dialogue(self, text: str, graph: Graph) -> Source:
        """Return the tokens of `text`, with the nodes and edges that remain after truncation."""

    def tokenize_sources(self, texts: Sequence[str]) -> list[Source]:
        return [self.tokenize_dialogue(text, self.store.get_graph(text)) for text in texts]

    def tokenize_split(self, split: Split, cache: Path) -> Sequence[Source]:
        return LazySequence(len(split), lambda index: self.tokenize_sources([split[index].source])[0])

    def get_settings(self) -> Any:
        return [self.store.digest, self.inner.get_settings()]

    def save(self, directory: Path) -> dict[str, Any]:
        return self.inner.save(directory) | self.store.get_manifest()


class GraphSummarizer(Summarizer):
    preprocessor: Any

    def summarize(self, texts: Sequence[str], prefix: str | None = None, **options: Any) -> list[str]:
        """The option `graphs` names a graph file, or a list of them, for `texts`."""
        if "graphs" not in options:
            return super().summarize(texts, prefix, **options)
        paths = validate_values(GraphFilesConfig, {"graphs": options.pop("graphs")}).graphs
        model = copy.copy(self)
        model.preprocessor = replace(self.preprocessor, store=GraphStore(self.preprocessor.store.graph_class, paths))
        return model.summarize(texts, prefix, **options)
