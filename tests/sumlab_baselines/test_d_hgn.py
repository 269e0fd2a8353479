"""D-HGN's graph, layers and search, against naive loops and against values derived by hand."""

import pytest
import torch
from torch.nn import functional

from sentmask.method import create_gru
from sentmask.vocabulary import SPECIAL_TOKENS, Vocabulary
from sumlab.config.decoding import DecodingConfig
from sumlab.config.loading import load_config
from sumlab.models.generation import Candidate
from sumlab_baselines.d_hgn.config import NetworkConfig
from sumlab_baselines.d_hgn.graph_layer import GraphLayer, compute_incoming_softmax
from sumlab_baselines.d_hgn.method import DHgn, DHgnBackbone, DHgnObjective
from sumlab_baselines.graphs import ConceptGraph, GraphStore
from tests.sumlab_baselines.helpers import assert_search_matches_scoring, perturb_weights

WORDS = ["Ann", "Bob", "tea", "cake", "yes", "no", "drink"]  # ids 4 to 10
DIALOGUES = ["Ann: tea cake\nBob: yes\nAnn: Oolong tea", "no", "Bob: cake no\nAnn: cake"]


def create_d_hgn(**options):
    torch.manual_seed(0)
    config = NetworkConfig(words={"width": 6}, hidden=8, graph_width=4, graph_heads=2, **options)
    word_model = create_gru(Vocabulary([*SPECIAL_TOKENS, *WORDS]), config, DecodingConfig(max_length=8), DHgnBackbone)
    return DHgn(word_model, GraphStore(ConceptGraph)).double().eval()


def test_nodes_edges_and_copied_words():
    preprocessor, graph = create_d_hgn().preprocessor, ConceptGraph(concepts=[(0, "drink"), (2, "drink"), (2, "drink")])
    source = preprocessor.tokenize_dialogue(DIALOGUES[0], graph)
    assert source.token_ids == [4, 2, 5, 2, 6, 7, 2, 8, 2, 11, 6, 2, 10, 2]
    assert source.nodes == [(0, 1, 2), (0, 1, 2), (1, 3, 3), (1, 4, 2), (1, 5, 3), (2, 2, 2)]
    assert source.edges == [(2, 0, 0), (3, 1, 0), (4, 0, 0), (2, 5, 1), (5, 2, 2), (4, 5, 1), (5, 4, 2)]
    assert preprocessor.tokenize_summaries(source, ["Bob oolong"]) == [[5, 11, 3]]
    assert preprocessor.decode_tokens(source, [5, 11, 3]) == "Bob Oolong"

    truncated = create_d_hgn(max_source_words=3).preprocessor.tokenize_dialogue(DIALOGUES[0], graph)
    assert (truncated.token_ids, truncated.edges, truncated.is_truncated) == ([4, 2, 5, 2, 6, 2], [(2, 0, 0)], True)


def test_dialogues_that_are_blank_long_or_left_without_edges_are_summarized():
    assert create_d_hgn().summarize([" ", "Ann: tea\n" * 40], min_length=3)[0] == ""
    assert create_d_hgn(max_source_words=1).summarize([DIALOGUES[0]], min_length=3) != [""]


def test_a_sole_incoming_edge_has_weight_one():
    logits = torch.tensor([[-500.0], [1000], [1000 + torch.tensor(3).log()]])
    weights = compute_incoming_softmax(logits, torch.tensor([2, 0, 0]), node_count=3)
    assert weights.flatten().tolist() == pytest.approx([1, 0.25, 0.75], abs=1e-4)


def test_the_graph_layer_equals_a_naive_loop():
    layer, node_types = GraphLayer(4, 2, dropout_rate=0).double(), [0, 1, 1, 2, 2]
    perturb_weights(layer)
    nodes = torch.randn(5, 4, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    edges = [(1, 0, 0), (2, 0, 0), (1, 3, 1), (3, 1, 2), (1, 4, 1), (4, 1, 2)]

    def project(module, index, inputs=None):
        return module.linear(nodes[index] if inputs is None else inputs).view(3, 2, 2)[node_types[index]]

    def compute_head_sum(index, head):
        incoming = [(sender, edge_type) for sender, receiver, edge_type in edges if receiver == index]
        total = torch.zeros(2, dtype=torch.float64)
        scores = [
            (project(layer.key, sender)[head] @ layer.attention_maps[edge_type, head])
            .dot(project(layer.query, index)[head] * layer.priors[edge_type, head] / 2**0.5)
            .exp()
            for sender, edge_type in incoming
        ]
        for score, (sender, edge_type) in zip(scores, incoming, strict=True):
            total += score / sum(scores) * project(layer.value, sender)[head] @ layer.message_maps[edge_type, head]
        return total + (node_types[index] == 1) * project(layer.value, 0)[head] @ layer.speaker_maps[0, head]

    for index, actual in enumerate(layer(nodes, torch.tensor(node_types), torch.tensor(edges))):
        update = project(layer.output, index, functional.gelu(torch.cat([compute_head_sum(index, h) for h in (0, 1)])))
        gate = layer.gate_logits[node_types[index]].sigmoid()
        torch.testing.assert_close(actual, gate * update.flatten() + (1 - gate) * nodes[index])


def test_search_in_a_batch_equals_scoring_alone():
    model = create_d_hgn(coverage_penalty=0)
    assert_search_matches_scoring(model, model.preprocessor.tokenize_sources(DIALOGUES))


def test_the_coverage_penalty_is_the_attention_above_one():
    model = create_d_hgn(coverage_penalty=0.5)
    model.backbone.network.attention.energy.weight.data.zero_()
    [source] = model.preprocessor.tokenize_sources(["no"])  # 3 tokens, so 3 uniform steps are free
    decoding = DecodingConfig(beams=3, min_length=6, max_length=9, length_penalty=0)
    for candidate in model.generate([source], [0], decoding)[0]:
        log_prob = model.score_labels([source], [[candidate.token_ids]]).log_probs.sum().item()
        assert candidate.score == pytest.approx(log_prob - 0.5 * (len(candidate.token_ids) - 3), abs=1e-4)


def test_the_summary_has_the_fewest_repeated_bigrams_among_the_best_hypotheses():
    rows = {"first": [5, 6, 5, 6, 5], "second": [5, 6, 5, 6], "third": [7, 6, 7, 6], "fourth": [5, 6]}
    candidates = [Candidate(name, token_ids, -index) for index, (name, token_ids) in enumerate(rows.items())]
    groups = [candidates[::-1], [candidates[0], Candidate("", [], -torch.inf)]]
    assert create_d_hgn(rerank_count=3).select_summaries([], groups) == ["second", "first"]


def test_the_rate_is_halved_every_thousand_steps_from_step_2000(sample):
    config = load_config("baselines/d-hgn")
    schedule = DHgnObjective(create_d_hgn(), sample, config).get_rate_schedules(config.finetuning)[""]
    assert [schedule(step, 6000) for step in (1, 1999, 2000, 2999, 3000)] == [1e-3, 1e-3, 5e-4, 5e-4, 2.5e-4]
