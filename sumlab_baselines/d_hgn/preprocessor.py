"""Converts a dialogue and its concepts to D-HGN's typed nodes and edges."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import islice
from typing import Any, NamedTuple

from sentmask.gru.preprocessor import WordPreprocessor
from sentmask.vocabulary import START_ID
from sumlab.models.preprocessors.base import Source, TokenIds
from sumlab_baselines.graph_model import GraphPreprocessor
from sumlab_baselines.graphs import ConceptGraph, split_speaker, split_utterances

SEPARATOR_ID = START_ID  # ends each node; the search never generates it
SPEAKER_POSITION, CONCEPT_POSITION, FIRST_UTTERANCE_POSITION, MAX_POSITION = 1, 2, 3, 35


class NodeType(IntEnum):
    SPEAKER = 0
    UTTERANCE = 1
    CONCEPT = 2


class EdgeType(IntEnum):
    UTTERANCE_TO_SPEAKER = 0
    UTTERANCE_TO_CONCEPT = 1
    CONCEPT_TO_UTTERANCE = 2


class Node(NamedTuple):
    node_type: NodeType
    position: int
    token_count: int


@dataclass(frozen=True, kw_only=True)
class NodeSource(Source):
    """`token_ids` holds each node's words and a separator: the speakers, the utterances, then the concepts."""

    words: Source  # the same words without separators, whose text defines the ids of copied words
    nodes: list[Node]
    edges: list[tuple[int, int, EdgeType]]  # from a node index, to a node index


@dataclass(frozen=True)
class NodePreprocessor(GraphPreprocessor[ConceptGraph]):
    inner: WordPreprocessor

    def tokenize_dialogue(self, text: str, graph: ConceptGraph) -> NodeSource:
        speakers, utterances = zip(*map(split_speaker, split_utterances(text) or [""]), strict=True)
        speaker_indices = {name: index for index, name in enumerate(dict.fromkeys(speakers))}
        utterance_start, concept_start = len(speaker_indices), len(speaker_indices) + len(utterances)
        concepts = dict.fromkeys(concept for _, concept in graph.concepts)
        concept_indices = {concept: index for index, concept in enumerate(concepts, concept_start)}
        edges = [
            (index, speaker_indices[name], EdgeType.UTTERANCE_TO_SPEAKER)
            for index, name in enumerate(speakers, utterance_start)
        ]
        for index, concept in dict.fromkeys(graph.concepts):
            edges.append((utterance_start + index, concept_indices[concept], EdgeType.UTTERANCE_TO_CONCEPT))
            edges.append((concept_indices[concept], utterance_start + index, EdgeType.CONCEPT_TO_UTTERANCE))
        entries = [
            *((name, NodeType.SPEAKER, SPEAKER_POSITION) for name in speaker_indices),
            *(
                (utterance, NodeType.UTTERANCE, min(position, MAX_POSITION))
                for position, utterance in enumerate(utterances, FIRST_UTTERANCE_POSITION)
            ),
            *((concept, NodeType.CONCEPT, CONCEPT_POSITION) for concept in concepts),
        ]

        [words] = self.inner.tokenize_sources(["\n".join(node_text for node_text, _, _ in entries)])
        word_ids, token_ids, nodes = iter(words.token_ids[:-1]), [], []
        for node_text, node_type, position in entries:
            word_count = len(self.inner.vocabulary.split_tokens(node_text))
            node_ids = [*islice(word_ids, word_count)]
            if word_count and not node_ids:  # truncated
                break
            token_ids += [*node_ids, SEPARATOR_ID]
            nodes.append(Node(node_type, position, len(node_ids) + 1))
        edges = [edge for edge in edges if max(edge[:2]) < len(nodes)]
        return NodeSource(text, token_ids, words.is_truncated, words=words, nodes=nodes, edges=edges)

    def tokenize_summaries(self, source: Any, summaries: Sequence[str]) -> list[list[int]]:
        return self.inner.tokenize_summaries(source.words, summaries)

    def decode_tokens(self, source: Any, token_ids: TokenIds) -> str:
        return self.inner.decode_tokens(source.words, token_ids)
