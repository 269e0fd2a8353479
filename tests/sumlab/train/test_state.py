"""The optimizer state: learning rates by prefix of weight names, and resuming."""

import pytest
import torch

from sumlab.config.stage import StageConfig
from sumlab.train.state import TrainingState
from tests.sumlab.train.test_stage import Scalar

RATES = {"": 0.1, "head.": 0.01, "head.bias": 0.001}


def create_state(**options):
    model = Scalar()
    model.head, model.scale = torch.nn.Linear(2, 3), torch.nn.LayerNorm(4, bias=False)
    for weight in model.parameters():
        torch.nn.init.ones_(weight)
    return TrainingState(model, StageConfig(adam_epsilon=1e-12, **options), prefixes=RATES)


def apply_gradient(state):
    generator = torch.Generator().manual_seed(state.step)
    for weight in state.weights.values():
        weight.grad = torch.randn(weight.shape, generator=generator, dtype=weight.dtype)
    state.update(RATES)


def test_a_weight_has_the_rate_of_its_longest_prefix():
    apply_gradient(state := create_state(clip_norm=None))  # Adam's first update has size lr
    for name, expected in {"head.weight": 0.01, "head.bias": 0.001, "scale.weight": 0.1}.items():
        assert (state.weights[name] - 1).abs().mean().item() == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("optimizer", ["adam", "adamw", "adafactor"])
def test_each_optimizer_resumes_exactly(tmp_path, optimizer):
    expected, resumed = (create_state(optimizer=optimizer, clip_norm=1) for _ in range(2))
    for _ in range(3):
        apply_gradient(expected)
    expected.save(tmp_path / "state")
    resumed.load(tmp_path / "state")
    for state in (expected, resumed):
        apply_gradient(state)
    torch.testing.assert_close(resumed.weights, expected.weights, atol=0, rtol=0)
