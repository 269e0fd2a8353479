"""A run's `environment.json`: the config, data, inputs and software that produced it."""

import platform
import subprocess
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

from sumlab.base.filenames import ENVIRONMENT
from sumlab.base.files import SHIPPED_DIRECTORY, write_json
from sumlab.base.sources import compute_package_digest
from sumlab.base.version import VERSION
from sumlab.config.schema import Config
from sumlab.data.examples import Split
from sumlab.runs.directory import RunDirectory
from sumlab.runs.inputs import compute_input_digests

LIBRARIES = ("torch", "transformers", "tokenizers")


def create_environment(config: Config, splits: Mapping[str, Split]) -> None:
    data = {name: {"examples": len(split), "hash": split.fingerprint} for name, split in splits.items()}
    environment = _describe_software() | {"data": data, "config": config.model_dump()}
    if config.start_from and RunDirectory(Path(config.start_from.run).expanduser()).started_in_format1:
        environment["started_in_format1"] = True
    write_json(config.run_directory / ENVIRONMENT, environment | {"inputs": compute_input_digests(config)})


def update_environment(config: Config) -> None:
    """Record `config` and its inputs, and append the software to "resumed_with" if it has changed."""
    environment, software = RunDirectory(config.run_directory).environment, _describe_software()
    previous = [environment, *environment.get("resumed_with", [])][-1]
    if any(previous.get(key) != software[key] for key in ("versions", "source")):
        environment.setdefault("resumed_with", []).append(software)
    inputs = environment.get("inputs", {}) | compute_input_digests(config)
    write_json(config.run_directory / ENVIRONMENT, environment | {"config": config.model_dump(), "inputs": inputs})


def record_downloaded_inputs(config: Config) -> None:
    """Add the inputs that were absent when the run started. The digests taken at the start stay."""
    environment = RunDirectory(config.run_directory).environment
    inputs = compute_input_digests(config) | environment["inputs"]
    write_json(config.run_directory / ENVIRONMENT, environment | {"inputs": inputs})


def _describe_software() -> dict[str, Any]:
    versions = {name: metadata.version(name) for name in LIBRARIES}
    return {
        "versions": {"sumlab": VERSION, "python": platform.python_version(), **versions},
        "source": compute_package_digest(),
        "commit": _get_commit(),
        "platform": platform.platform(),
    }


def _get_commit() -> str | None:
    if not (SHIPPED_DIRECTORY / ".git").exists():
        return None
    command = ["git", "-C", str(SHIPPED_DIRECTORY), "describe", "--always", "--dirty", "--abbrev=40"]
    return subprocess.run(command, capture_output=True, text=True).stdout.strip() or None
