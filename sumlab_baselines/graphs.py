"""The graphs of dialogues: their file format, and the built-in graphs for dialogues without a file."""

import logging
import re
from abc import abstractmethod
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, NonNegativeInt, StringConstraints, ValidationError

from sumlab.base.errors import UserError
from sumlab.base.filenames import MANIFEST
from sumlab.base.files import compute_digest, compute_file_digest, read_json
from sumlab.data.formats.objects import read_json_lines
from sumlab.data.records import Record
from sumlab.runs.run import Run
from sumlab_baselines.focus import find_chunks

PREVIOUS_UTTERANCE, SAME_SPEAKER, SELF_LOOP = 1, 2, 17  # discourse relations; 0 is no edge
SPEAKER_PATTERN = re.compile(r"([^:]{1,40}):(?:\s+|$)")
Phrase = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
logger = logging.getLogger("sumlab")


def split_utterances(text: str) -> list[str]:
    """Return the non-blank lines, with single spaces between words."""
    return [" ".join(words) for line in text.split("\n") if (words := line.split())]


def split_speaker(utterance: str) -> tuple[str, str]:
    """Return the name before the colon, or "" if there is none, and the rest of `utterance`."""
    match = SPEAKER_PATTERN.match(utterance)
    return (match[1].strip(), utterance[match.end() :]) if match else ("", utterance)


class DialogueGraph(BaseModel):
    """A field is a key of a graph file's objects, and its description completes an error message."""

    @classmethod
    @abstractmethod
    def build_default(cls, utterances: Sequence[str]) -> Self:
        """Return the built-in graph."""

    @abstractmethod
    def list_utterance_indices(self) -> list[int]:
        """Return the indices that the edges refer to."""


class StructureGraph(DialogueGraph):
    """S-BART's discourse and action graphs."""

    discourse: list[tuple[NonNegativeInt, NonNegativeInt, Annotated[int, Field(ge=1, le=SELF_LOOP)]]] = Field(
        description=f"[utterance index, attended utterance index, relation from 1 to {SELF_LOOP}]"
    )
    actions: list[tuple[Phrase, Phrase, Phrase]] = Field(description="[subject, predicate, object], as non-empty texts")

    @classmethod
    def build_default(cls, utterances: Sequence[str]) -> Self:
        """An utterance attends to the previous one, and to its speaker's previous one.

        Its action is its speaker and its first two chunks of non-stopwords.
        """
        discourse, actions, last_indices = [], [], dict[str, int]()
        for index, (speaker, text) in enumerate(map(split_speaker, utterances)):
            if index:
                discourse.append((index, index - 1, PREVIOUS_UTTERANCE))
            if speaker and speaker in last_indices:
                discourse.append((index, last_indices[speaker], SAME_SPEAKER))
            last_indices[speaker] = index
            chunks = [text[start:end] for start, end in find_chunks(text)]
            if speaker and len(chunks) >= 2:
                actions.append((speaker, chunks[0], chunks[1]))
        return cls(discourse=discourse, actions=actions)

    def list_utterance_indices(self) -> list[int]:
        return [index for edge in self.discourse for index in edge[:2]]


class ConceptGraph(DialogueGraph):
    """D-HGN's concepts. Its speaker and utterance nodes come from the dialogue."""

    concepts: list[tuple[NonNegativeInt, Phrase]] = Field(description="[utterance index, concept as a non-empty text]")

    @classmethod
    def build_default(cls, utterances: Sequence[str]) -> Self:
        """A concept is a non-stopword that occurs in two or more utterances."""
        pairs = dict.fromkeys(
            (index, word)
            for index, (_, text) in enumerate(map(split_speaker, utterances))
            for start, end in find_chunks(text)
            for word in text[start:end].lower().split()
        )
        utterance_counts = Counter(word for _, word in pairs)
        return cls(concepts=[(index, word) for index, word in pairs if utterance_counts[word] > 1])

    def list_utterance_indices(self) -> list[int]:
        return [index for index, _ in self.concepts]


class GraphStore[Graph: DialogueGraph]:
    """The graphs in the JSON Lines files `paths`, by dialogue. Without files, each dialogue has the built-in graph."""

    def __init__(self, graph_class: type[Graph], paths: Sequence[str] = (), trained_on_files: bool = False) -> None:
        files = [Path(path).expanduser() for path in paths]
        self.graph_class, self.paths, self.trained_on_files = graph_class, paths, trained_on_files or bool(paths)
        self.graphs = dict(self._parse_record(record) for file in files for record in read_json_lines(file, ()))
        self.digest = compute_digest([*map(compute_file_digest, files)])
        self._should_warn = trained_on_files

    def get_graph(self, text: str, name: str = "a document") -> Graph:
        utterances = tuple(split_utterances(text))
        if self.paths and utterances:
            if utterances not in self.graphs:
                raise UserError(
                    f"graphs: no line of {', '.join(self.paths)} has the source of {name},"
                    f" which starts with {utterances[0][:60]!r}"
                )
            return self.graphs[utterances]
        if self._should_warn and not self.paths:
            logger.warning(
                "the model was trained on graph files, but gets built-in graphs; summarize takes graphs=FILE"
            )
            self._should_warn = False
        return self.graph_class.build_default(utterances)

    def get_manifest(self) -> dict[str, Any]:
        return {"trained_on_files": self.trained_on_files}

    def _parse_record(self, record: Record) -> tuple[tuple[str, ...], Graph]:
        utterances, fields = tuple(split_utterances(record.get_text("source"))), self.graph_class.model_fields
        try:
            graph = self.graph_class.model_validate({name: record.get_cell(name) for name in fields})
        except ValidationError as error:
            name, *indices = error.errors()[0]["loc"]
            subject = f"{name}[{indices[0]}] must be" if indices else f"{name} must be a list of"
            raise UserError(f"{record.location}: {subject} {fields[str(name)].description}") from None
        if (index := max(graph.list_utterance_indices(), default=-1)) >= len(utterances):
            raise UserError(
                f"{record.location}: utterance index {index} is out of range;"
                f" indices start at 0, and the source has {len(utterances)} non-blank lines"
            )
        return utterances, graph


def load_run_graphs[Graph: DialogueGraph](run: Run[Any], graph_class: type[Graph]) -> GraphStore[Graph]:
    """Read `config.graphs`, and refuse files that lack an example of a split that the run uses."""
    store = GraphStore(graph_class, run.config.graphs)
    for split_name in ("train", "validation", run.config.evaluate_on) if store.paths else ():
        for example in run.splits[split_name]:
            store.get_graph(example.source, f"{split_name} example {example.id}")
    return store


def load_export_graphs[Graph: DialogueGraph](directory: Path, graph_class: type[Graph]) -> GraphStore[Graph]:
    return GraphStore(graph_class, trained_on_files=read_json(directory / MANIFEST)["trained_on_files"])
