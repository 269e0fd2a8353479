"""Functions that several test modules, or worker processes, import."""

import pytest
import torch

import sumlab
from sumlab.ops.packing import Packing
from tests.workers import force_last_checkpoint


def execute_jobs(jobs):
    """Each job is a config's name, followed by its overrides."""
    force_last_checkpoint()
    for job in jobs:
        sumlab.run(*job)


@torch.no_grad()
def perturb_weights(*modules):
    generator = torch.Generator().manual_seed(0)
    for module in modules:
        for weight in module.parameters():
            weight += 0.3 * torch.randn(weight.shape, generator=generator)


def compute_attention(attention, hidden, states, head_count):
    """Apply the projections of the engine's `attention` to `[1, length, width]` inputs, without the engine."""
    queries, keys, values = (
        projection(inputs[0]).unflatten(1, (head_count, -1))
        for projection, inputs in zip(attention.input_projections, [hidden, states, states], strict=True)
    )
    weights = (torch.einsum("qhd,khd->hqk", queries, keys) / queries.shape[2] ** 0.5).softmax(2)
    return attention.output_projection(torch.einsum("hqk,khd->qhd", weights, values).flatten(1))[None]


@torch.no_grad()
def assert_search_matches_scoring(model, sources):
    """Decode a batch from which the first document is removed after a step, and score each document alone."""
    backbone, labels = model.backbone, [5, 9, 7]
    state = backbone.create_decoder_state(backbone.encode_sources(sources, None), 1, len(labels))
    for step, token in enumerate([backbone.special_tokens.decoder_start_id, *labels[:-1]]):
        if step == 1:
            state.select_documents(torch.arange(1, len(sources)))
            sources = sources[1:]
        tokens = torch.full((len(sources), 1), token)
        log_probs = state.decode_step(tokens, 0 * tokens, Packing.from_lengths([1] * len(sources), model.device))
        expected = [model.score_labels([source], [[labels]]).log_probs[0, 0, step].item() for source in sources]
        assert log_probs[:, labels[step]].tolist() == pytest.approx(expected, abs=1e-5)
