"""The stored form of SentMask's components: a manifest, and weights as safetensors."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from torch import nn

from sumlab.base.filenames import MANIFEST
from sumlab.base.files import write_json
from sumlab.train.checkpoints import assign_weights, save_tensors

WEIGHTS = "weights.safetensors"
# Tensor names are part of format 1. This maps each module attribute to its stored name, where the two differ.
STORED_NAMES = {
    "word_embeddings": "words",
    "forward_layers": "forwards",
    "backward_layers": "backwards",
    "energy": "mu",
    "self_attention": "among_remaining",
    "cross_attention": "to_extracted",
    "fusion": "mix",
    "score_head": "score",
    "stop_head": "stop",
}


def get_stored_weights(network: nn.Module) -> dict[str, nn.Parameter]:
    """Return the parameters of a GRU or MemSum network under their stored names."""
    return {
        ".".join(STORED_NAMES.get(attribute, attribute) for attribute in path.split(".")): weight
        for path, weight in network.named_parameters(prefix="network")
    }


def write_manifest(directory: Path, kind: str, settings: dict[str, Any]) -> None:
    write_json(directory / MANIFEST, {"method": "sentmask", "kind": kind, **settings})


def save_weights(directory: Path, weights: Mapping[str, nn.Parameter]) -> None:
    # cuDNN's recurrent weights are views of one buffer, which safetensors rejects, so each is cloned.
    save_tensors(directory / WEIGHTS, {name: weight.detach().clone() for name, weight in weights.items()})


def load_weights(directory: Path, weights: Mapping[str, nn.Parameter]) -> None:
    assign_weights(weights, directory / WEIGHTS)
