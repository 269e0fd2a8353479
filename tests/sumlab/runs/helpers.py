import signal
from unittest import mock

import pytest

import sumlab
from sumlab.train.state import TrainingState

SIZES = ["data.limit={train: 8, validation: 2, test: 2}", "decoding={min_length: 2, max_length: 6, beams: 1}"]
LIKELIHOOD_ONLY = ["gecsum/smoke", "contrastive=null", *SIZES]


def run_until_step(step, *arguments):
    """Interrupt a run at `step` of the first stage that reaches it."""
    update = TrainingState.update

    def update_and_interrupt(state, rate):
        if state.step + 1 == step:
            signal.raise_signal(signal.SIGINT)
        return update(state, rate)

    with mock.patch.object(TrainingState, "update", update_and_interrupt), pytest.raises(KeyboardInterrupt):
        sumlab.run(*arguments)


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file() and path.name != ".lock"}


def flip_last_bits(path):
    content = bytearray(path.read_bytes())
    content[-20] ^= 1
    path.write_bytes(content)


def truncate_file(path):
    path.write_bytes(path.read_bytes()[:30])
