"""The core that GECSum and SentMask share. Importing it loads nothing heavy."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from sumlab.base.version import VERSION
lazy from sumlab.candidates.mbr import apply_mbr
lazy from sumlab.config.decoding import MbrConfig
lazy from sumlab.config.loading import load_config, merge_values, validate_values
lazy from sumlab.config.machine import MachineConfig
lazy from sumlab.experiments.comparisons import compare_runs as compare
lazy from sumlab.experiments.sweeps import run_sweep as sweep
lazy from sumlab.models.loading import load_system, read_manifest
lazy from sumlab.runs.directory import RunDirectory
lazy from sumlab.runs.pipeline import continue_run, execute_run, restore_run
lazy from sumlab.runs.publishing import push_run
lazy from sumlab.runs.transfer import evaluate_run

__all__ = ["compare", "continue_run", "evaluate_run", "load", "push_run", "restore_run", "run", "sweep"]
__version__ = VERSION


def load(name: str | Path, mbr: Mapping[str, Any] | Literal[False] | None = None, **machine: Any) -> Any:
    """Load a Hub name, a model directory or a run directory, in eval mode. Options are the keys of `machine:`.

    `mbr` takes the keys of `mbr:`, which override those that the model was saved with; False turns it off.
    """
    machine_config, saved_mbr = validate_values(MachineConfig, machine), read_manifest(str(name))[1].get("mbr")
    mbr_config = None
    if mbr is not False and (saved_mbr or mbr is not None):
        mbr_config = validate_values(MbrConfig, merge_values(saved_mbr or {}, mbr or {}))
    return apply_mbr(load_system(str(name), machine_config), mbr_config).eval()


def run(config: str | Path, *overrides: str) -> RunDirectory:
    """Do what `sumlab run CONFIG key=value ...` does, and return the finished run."""
    return execute_run(load_config(str(config), overrides))
