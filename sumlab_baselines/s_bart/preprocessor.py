"""Tokenizes a dialogue and its actions as sequences of nodes, each framed by the tokenizer's special tokens."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, chain, pairwise
from typing import NamedTuple

from sumlab.models.preprocessors.base import Source
from sumlab.models.preprocessors.subword import SubwordPreprocessor
from sumlab_baselines.graph_model import GraphPreprocessor
from sumlab_baselines.graphs import SELF_LOOP, StructureGraph, split_utterances

ACTION_EDGE = 1


class TokenizedGraph(NamedTuple):
    source: Source  # the texts of all nodes
    node_offsets: list[int]  # the index of each node's first token
    edges: dict[tuple[int, int], int]  # a relation for each node index and attended node index


@dataclass(frozen=True)
class StructuredSource(Source):
    discourse: TokenizedGraph = field(kw_only=True)
    actions: TokenizedGraph = field(kw_only=True)


@dataclass(frozen=True)
class StructurePreprocessor(GraphPreprocessor[StructureGraph]):
    inner: SubwordPreprocessor

    def tokenize_dialogue(self, text: str, graph: StructureGraph) -> StructuredSource:
        relations = {(index, attended_index): relation for index, attended_index, relation in graph.discourse}
        discourse = self._tokenize_graph(split_utterances(text), relations, self.inner.prefix)
        indices = {phrase: index for index, phrase in enumerate(dict.fromkeys(chain.from_iterable(graph.actions)))}
        pairs = [(indices[first], indices[second]) for action in graph.actions for first, second in pairwise(action)]
        edges = dict.fromkeys([*pairs, *((second, first) for first, second in pairs)], ACTION_EDGE)
        actions = self._tokenize_graph([f"{phrase}." for phrase in indices], edges, prefix="")
        source = discourse.source
        return StructuredSource(text, source.token_ids, source.is_truncated, discourse=discourse, actions=actions)

    def _tokenize_graph(
        self, nodes: Sequence[str], edges: Mapping[tuple[int, int], int], prefix: str
    ) -> TokenizedGraph:
        """A graph without nodes gets an empty one, so that attention has a key."""
        first_node, *other_nodes = nodes or [""]
        segments = self.inner.replace_prefix("").tokenize_sources([prefix + first_node, *other_nodes])
        *token_ids, last_id = chain.from_iterable(segment.token_ids for segment in segments)
        budget = self.inner.source_limit - 1
        offsets = accumulate((len(segment.token_ids) for segment in segments[:-1]), initial=0)
        node_offsets = [offset for offset in offsets if offset < budget]
        is_truncated = len(token_ids) > budget or segments[0].is_truncated
        return TokenizedGraph(
            Source("", [*token_ids[:budget], last_id], is_truncated),
            node_offsets,
            {(index, index): SELF_LOOP for index in range(len(node_offsets))}
            | {pair: relation for pair, relation in edges.items() if max(pair) < len(node_offsets)},
        )
