"""S-BART's tokens and layers, against transformers and against values derived by hand."""

import copy

import pytest
import torch
from torch.nn import functional

from sumlab.config.loading import load_config
from sumlab.models.preprocessors.base import Source
from sumlab_baselines.graphs import GraphStore, StructureGraph
from sumlab_baselines.s_bart.layers import GraphAttentionHead
from sumlab_baselines.s_bart.method import SBart, SBartObjective
from sumlab_baselines.s_bart.preprocessor import StructuredSource, TokenizedGraph
from tests import tiny
from tests.sumlab_baselines.helpers import assert_search_matches_scoring, compute_attention, perturb_weights


def create_s_bart(model):
    model = SBart(model, GraphStore(StructureGraph)).eval()
    perturb_weights(model.backbone.extension)
    return model


def create_structured_sources():
    def create_graph(token_ids, node_count):
        edges = {(index, index): 17 for index in range(node_count)}
        edges |= {(index + 1, index): 1 + index for index in range(node_count - 1)}
        return TokenizedGraph(Source("", token_ids), [*range(0, 2 * node_count, 2)], edges)

    rows = zip(tiny.draw_token_ids(3, 8, 12, 0), tiny.draw_token_ids(3, 6, 9, 1), [4, 1, 2], [1, 3, 2], strict=True)
    return [
        StructuredSource("", ids, discourse=create_graph(ids, count), actions=create_graph(action_ids, action_count))
        for ids, action_ids, count, action_count in rows
    ]


def test_edge_weights_are_a_softmax_of_leaky_logits():
    head = GraphAttentionHead(1, 1, has_relations=True, dropout_rate=0)
    with torch.no_grad():
        head.energy.weight.copy_(torch.tensor([[1], [2]]))
        head.relation_logits[5] = -6
    # Node 0 has the logits 1/3 + 2 * 1/3 = 1 and 1/3 + 2 * 7/3 - 6 = -1, and no edge to node 2.
    weights = head.compute_weights(torch.tensor([[[1 / 3], [7 / 3], [9]]]), torch.tensor([[[17, 5, 0]] * 3]))
    assert weights[0, 0].tolist() == pytest.approx([0.7685, 0.2315, 0], abs=5e-5)


def test_log_probs_equal_those_of_transformers_with_graph_attention_after_source_attention(wrap_hf_model):
    hf_model, sources = tiny.create_hf_model("bart"), create_structured_sources()
    model, labels = create_s_bart(wrap_hf_model(hf_model)), [5, 9, 7, 2]
    extension, hf_model = model.backbone.extension, copy.deepcopy(hf_model)

    def encode_graph(encoder, graph):
        states = hf_model.get_encoder()(input_ids=torch.tensor([graph.source.token_ids])).last_hidden_state
        indices = range(len(graph.node_offsets))
        relations = torch.tensor([[[graph.edges.get((row, column), 0) for column in indices] for row in indices]])
        return encoder(states[:, graph.node_offsets], relations)

    def attend_to_graphs(hidden, fusion, norm):
        outputs = [compute_attention(fusion.attentions[index], hidden, graph_states[index], 2) for index in range(2)]
        return norm(hidden + fusion.alpha * fusion.projection(torch.cat(outputs, dim=2)))

    for layer, *modules in zip(hf_model.get_decoder().layers, extension.sublayers, extension.norms, strict=True):
        layer.encoder_attn_layer_norm.register_forward_hook(
            lambda _, __, hidden, modules=modules: attend_to_graphs(hidden, *modules)
        )
    for source, [actual] in zip(sources, model.score_labels(sources, [[labels]] * 3).log_probs, strict=True):
        graph_states = (
            encode_graph(extension.actions, source.actions),
            encode_graph(extension.discourse, source.discourse),
        )
        [logits] = hf_model(input_ids=torch.tensor([source.token_ids]), labels=torch.tensor([labels])).logits
        torch.testing.assert_close(actual, -functional.cross_entropy(logits, torch.tensor(labels), reduction="none"))


@pytest.mark.parametrize("kind", ["bart", "flan-t5"])
def test_search_attends_to_each_documents_own_graphs(kind, wrap_hf_model):
    assert_search_matches_scoring(create_s_bart(wrap_hf_model(tiny.create_hf_model(kind))), create_structured_sources())


@pytest.mark.parametrize("kind", ["bart", "pegasus"])
def test_training_starts_from_the_pretrained_function_if_alpha_is_zero(kind, wrap_hf_model):
    pretrained, inputs = wrap_hf_model(tiny.create_hf_model(kind)), (create_structured_sources(), [[[5, 9, 7, 2]]] * 3)
    expected, model = pretrained.score_labels(*inputs).log_probs, SBart(pretrained, GraphStore(StructureGraph)).eval()
    model.backbone.reset_preceding_norms()
    for fusion in model.backbone.extension.sublayers:
        fusion.alpha.data.zero_()
    torch.testing.assert_close(model.score_labels(*inputs).log_probs, expected, atol=1e-3, rtol=0)


def test_each_node_is_framed_and_truncation_removes_nodes_with_their_edges(small_model):
    preprocessor = create_s_bart(small_model).preprocessor
    graph = StructureGraph(discourse=[(1, 0, 4), (2, 1, 5)], actions=[("x", "y", "z"), ("z", "y", "x")])
    decode = small_model.preprocessor.tokenizer.hf_tokenizer.decode
    actions = preprocessor.tokenize_dialogue("a\nb\nc", graph).actions
    assert decode(actions.source.token_ids) == "<s>x.</s><s>y.</s><s>z.</s>"
    assert {pair for pair in actions.edges if pair[0] != pair[1]} == {(0, 1), (1, 0), (1, 2), (2, 1)}

    small_model.preprocessor.source_limit = 6
    source = preprocessor.tokenize_dialogue("a\nb\nc", graph)
    assert (decode(source.token_ids), source.is_truncated) == ("<s>a</s><s>b</s>", True)
    assert source.discourse[1:] == ([0, 3], {(0, 0): 17, (1, 1): 17, (1, 0): 4})


def test_a_blank_dialogue_and_one_without_actions_are_summarized(small_model):
    blank_summary, summary = create_s_bart(small_model).summarize([" ", "Hi"], min_length=5)
    assert (blank_summary, bool(summary)) == ("", True)


def test_the_new_layers_have_their_own_schedule(small_model, sample):
    model, config = create_s_bart(small_model), load_config("baselines/s-bart")
    schedules = SBartObjective(model, sample, config).get_rate_schedules(config.finetuning)
    assert {prefix: schedule(60, 1000) for prefix, schedule in schedules.items()} == pytest.approx(
        {"": 1.5e-5, "extension": 3e-4}
    )
    new_names = model.get_named_weights().keys() - small_model.get_named_weights().keys()
    assert {name.split(".")[0] for name in new_names} == {"extension"}
