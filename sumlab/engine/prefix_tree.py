"""The summaries of each document as a prefix tree, so that a shared prefix is computed once."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sumlab.ops.packing import Packing
from sumlab.runtime.devices import to_device

Labels = Sequence[int]
IntegerArray = NDArray[np.int64]


class PrefixTrees:
    """A node is a decoder input, identified by the prefix that ends in it. An edge is a label that follows a node.

    Each summary is a path from its document's root, with one visit per label.
    """

    def __init__(self, summaries: Sequence[Sequence[Labels]], start_token: int, device: torch.device) -> None:
        paths = [(document, labels) for document, group in enumerate(summaries) for labels in group if labels]
        lengths = [len(labels) for _, labels in paths]
        visit_mask = np.arange(max(lengths)) < np.array(lengths)[:, None]
        labels = np.fromiter(chain.from_iterable(labels for _, labels in paths), np.int64)
        table = np.full((len(paths), 1 + max(lengths)), -1)  # a row holds a path's document index, then its labels
        table[:, 0], table[:, 1:][visit_mask] = [document for document, _ in paths], labels

        prefix_keys = _compute_prefix_keys(table)
        visited_nodes, first_visits = _enumerate_unique(prefix_keys[:, :-1][visit_mask])
        visited_edges, first_edge_visits = _enumerate_unique(prefix_keys[:, 1:][visit_mask])
        path_indices, depths = (axis[first_visits] for axis in visit_mask.nonzero())

        node_counts = np.bincount(table[path_indices, 0], minlength=len(summaries))
        self.node_packing = Packing.from_lengths(node_counts.tolist(), device)
        self.path_packing = Packing.from_lengths(lengths, device)
        self.tokens = to_device(np.where(depths == 0, start_token, table[path_indices, depths]), device)
        self.depths, self.first_visits = to_device(depths, device), to_device(first_visits, device)
        self.visited_nodes, self.visited_edges = to_device(visited_nodes, device), to_device(visited_edges, device)
        self.edge_nodes = to_device(visited_nodes[first_edge_visits], device)
        self.edge_labels = to_device(labels[first_edge_visits], device)
        self.node_paths = to_device(path_indices, device)  # a path that visits each node

    def build_ancestor_mask(self) -> Tensor:
        """Return `[documents, nodes, nodes]`: whether the last axis's node is the middle axis's, or its ancestor."""
        packing = self.node_packing
        node_ids = packing.pad(torch.arange(len(self.tokens), device=self.tokens.device))
        depths = packing.pad(self.depths)
        path_nodes = self.path_packing.pad(self.visited_nodes)[packing.pad(self.node_paths)]
        is_on_path = path_nodes.gather(2, depths[:, None].expand(-1, packing.max_length, -1)) == node_ids[:, None]
        is_ancestor = is_on_path & (depths[:, None] < depths[:, :, None]) & packing.mask[:, None]
        return is_ancestor | torch.eye(packing.max_length, dtype=torch.bool, device=depths.device)


def _compute_prefix_keys(table: IntegerArray) -> IntegerArray:
    """Give two cells the same key if their rows are equal through that column. Sorting makes such rows adjacent."""
    order = np.lexsort(table.T[::-1])
    differs = np.logical_or.accumulate(np.diff(table[order], axis=0, prepend=-1) != 0, axis=1)
    keys = differs.cumsum(0) * table.shape[1] + np.arange(table.shape[1])
    return keys[order.argsort()]


def _enumerate_unique(keys: IntegerArray) -> tuple[IntegerArray, IntegerArray]:
    """Assign ids to distinct keys in order of appearance. Return each key's id, and each id's first index."""
    _, first_indices, inverse = np.unique(keys, return_index=True, return_inverse=True)
    order = first_indices.argsort()
    return order.argsort()[inverse], first_indices[order]
