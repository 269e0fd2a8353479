"""FSDP2 on two gloo processes, with gradients that are derived by hand."""

from functools import partial

import pytest
import torch

from sumlab.base.errors import CorruptFileError
from sumlab.config.machine import MachineConfig
from sumlab.config.stage import StageConfig
from sumlab.models.system import System
from sumlab.runtime import distributed
from sumlab.train.checkpoints import verify_checkpoint
from sumlab.train.parallelism import ShardedParallelism
from sumlab.train.state import TrainingState
from tests.workers import call_in_processes


class TiedWeights(System):
    summarize = predict = get_settings = save = None

    def __init__(self):
        super().__init__()
        self.embedding = self.head = torch.nn.Parameter(torch.zeros(2))
        self.move_to_device(MachineConfig(device="cpu"))


def check_sharded_update(directory):
    distributed.init_process_group(torch.device("cpu"))
    model, rank = TiedWeights(), distributed.get_rank()
    state = TrainingState(model, StageConfig(clip_norm=1), ShardedParallelism(model))
    [weight], clipped_shards = state.weights.values(), []
    state.optimizer.register_step_pre_hook(lambda *_: clipped_shards.extend(weight.grad.to_local().tolist()))
    if rank == 0:  # rank 1 has no gradient, so the mean is [3, 4]
        (6 * model.embedding[0] + 8 * model.head[1]).backward()

    assert state.update(0.1).item() == 5
    assert clipped_shards == pytest.approx([[0.6, 0.8][rank]])
    assert state.optimizer.state[weight]["exp_avg"].to_local().shape == (1,)
    assert model.head.tolist() == pytest.approx([-0.1, -0.1], abs=1e-5)
    assert model.head is model.embedding
    state.save(directory / "latest-1")


def test_shards_are_clipped_by_the_global_norm_and_load_in_one_process(tmp_path):
    call_in_processes(partial(check_sharded_update, tmp_path), 2)
    state = TrainingState(TiedWeights(), StageConfig())
    state.load(tmp_path / "latest-1")
    assert state.optimizer.state[state.model.head]["exp_avg"].tolist() == pytest.approx([0.06, 0.08])
    verify_checkpoint(tmp_path / "latest-1")
    max((tmp_path / "latest-1").glob("*.safetensors")).write_bytes(b"")
    with pytest.raises(CorruptFileError, match="checksum mismatch"):
        verify_checkpoint(tmp_path / "latest-1")
