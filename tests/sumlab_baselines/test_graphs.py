"""Graph files and the built-in graphs."""

import json

import pytest

from sumlab.base.errors import UserError
from sumlab.base.files import write_jsonl
from sumlab_baselines.graphs import ConceptGraph, GraphStore, StructureGraph

DIALOGUE = "Ann: I baked some cookies.\nBob: Cookies? At 10:30?\n\nAnn: Yes"
RECORD = {"source": DIALOGUE, "discourse": [[1, 0, 3]], "actions": [["Ann", "baked", "cookies"]]}


def test_the_built_in_structure_graph():
    graph = GraphStore(StructureGraph).get_graph(DIALOGUE)
    assert graph.discourse == [(1, 0, 1), (2, 1, 1), (2, 0, 2)]
    assert graph.actions == [("Ann", "baked", "cookies"), ("Bob", "Cookies", "10")]


def test_the_built_in_concept_graph():
    assert GraphStore(ConceptGraph).get_graph(DIALOGUE).concepts == [(0, "cookies"), (1, "cookies")]


def test_a_file_matches_dialogues_whatever_their_whitespace(tmp_path):
    path, record = tmp_path / "graphs.jsonl", RECORD | {"source": DIALOGUE.replace("\n", " \r\n"), "summary": "unused"}
    path.write_text(json.dumps(record) + "\r\n\r\n", encoding="utf-8-sig")
    store = GraphStore(StructureGraph, [str(path)])
    assert store.get_graph(DIALOGUE) == StructureGraph(discourse=[(1, 0, 3)], actions=[("Ann", "baked", "cookies")])
    with pytest.raises(UserError, match="has the source of a document, which starts with 'Cy: Hi'"):
        store.get_graph("Cy: Hi")


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (RECORD | {"discourse": [[3, 0, 1]]}, "line 2: utterance index 3 is out of range.* has 3 non-blank lines"),
        (RECORD | {"discourse": [[1, 0, 1], [1, 0, 18]]}, r"discourse\[1\] must be .* relation from 1 to 17"),
        (RECORD | {"actions": [["Ann", "baked"]]}, r"actions\[0\] must be \[subject, predicate, object\]"),
        (RECORD | {"actions": None}, "actions must be a list of"),
        ({"source": DIALOGUE, "discourse": []}, "no column 'actions'"),
    ],
)
def test_a_malformed_graph_is_refused(record, message, tmp_path):
    write_jsonl(path := tmp_path / "graphs.jsonl", [RECORD, record])
    with pytest.raises(UserError, match=message):
        GraphStore(StructureGraph, [str(path)])
