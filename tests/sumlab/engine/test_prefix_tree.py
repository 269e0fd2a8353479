import random

import pytest
import torch

from sumlab.engine.prefix_tree import PrefixTrees

CPU = torch.device("cpu")


def test_decoder_input_begins_with_the_start_token():
    assert PrefixTrees([[[0, 894, 2]]], 2, CPU).tokens.tolist() == [2, 0, 894]


def test_shared_prefix_has_one_node_per_token():
    trees = PrefixTrees([[[0, 7, 8, 2], [0, 7, 9, 2], [0, 7, 8, 2]]], 2, CPU)
    assert trees.tokens.tolist() == [2, 0, 7, 8, 9]
    assert trees.depths.tolist() == [0, 1, 2, 3, 3]
    assert trees.path_packing.pad(trees.visited_nodes).tolist() == [[0, 1, 2, 3], [0, 1, 2, 4], [0, 1, 2, 3]]


@pytest.mark.parametrize("seed", range(20))
def test_tree_has_one_node_per_distinct_prefix(seed):
    generator = random.Random(seed)
    summaries = [[generator.choices(range(2), k=generator.randint(0, 5)) for _ in range(6)] for _ in range(3)]
    trees = PrefixTrees(summaries, 9, CPU)
    visits = [
        ((document, 9, *labels[:depth]), label)
        for document, group in enumerate(summaries)
        for labels in group
        for depth, label in enumerate(labels)
    ]
    nodes = list(dict.fromkeys(prefix for prefix, _ in visits))
    assert trees.tokens.tolist() == [prefix[-1] for prefix in nodes]
    assert trees.node_packing.mask.nonzero()[:, 0].tolist() == [prefix[0] for prefix in nodes]
    edges = [(nodes[node], label) for node, label in zip(trees.edge_nodes, trees.edge_labels.tolist(), strict=True)]
    assert len(edges) == len(set(visits))
    assert [edges[edge] for edge in trees.visited_edges] == visits
