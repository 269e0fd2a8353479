"""The keys that every method's config has."""

from pathlib import Path
from typing import Any, ClassVar, Literal

from pydantic import Field, NonNegativeInt

from sumlab.base.section import Section
from sumlab.config.decoding import DecodingConfig, MbrConfig
from sumlab.config.machine import MachineConfig
from sumlab.config.model import ModelConfig
from sumlab.config.stage import LikelihoodConfig
from sumlab.data.config import DataConfig


class StartConfig(Section):
    run: str
    """A finished run with the same data, model and seed."""
    stage: str
    """The stage to start from. Earlier stages are copied, and later ones are trained anew."""
    train: bool = True
    """Train the stage again from its kept weights. If false, keep its best trained step, even a discarded one."""


class Config(Section):
    # The values that reproduce sumlab 0.1 for keys that it lacked, or whose default has changed.
    format1_values: ClassVar[dict[str, Any]] = {"data": {"overlap": "keep"}, "model": {"prefix": ""}}

    format: Literal[1] = 1
    """The version of the config and run directory formats."""
    method: str
    """The package that trains: `gecsum`, `sentmask` or your own."""
    output_dir: str
    """The run directory. By default, `runs/` and the config's name."""
    cache_dir: str | None = None
    """Where runs share tokens, rankings, candidates and finished stages. By default, `.cache` beside the run."""
    seed: NonNegativeInt = 0
    """Seeds initial weights, the order of examples and dropout."""
    data: DataConfig = DataConfig()
    """Where the examples come from."""
    model: ModelConfig = ModelConfig()
    """The Transformer: an encoder-decoder or a decoder-only model."""
    decoding: DecodingConfig = DecodingConfig()
    """The search used in validation and testing. A checkpoint's own settings play no part."""
    mbr: MbrConfig | None = None
    """Select each summary among candidates by minimum Bayes risk, in prediction and in the exported model."""
    likelihood: LikelihoodConfig | None = LikelihoodConfig()
    """The maximum-likelihood stage; `null` skips it."""
    start_from: StartConfig | None = None
    """Set by `sumlab continue` and `sumlab restore`."""
    select_by: list[str] = Field(["rouge1", "rouge2", "rougeLsum"], min_length=1)
    """A stage selects the weights with the best validation mean of these metric columns."""
    metrics: list[str] = Field(["rouge", "length"], min_length=1)
    """What the test predictions are scored with."""
    evaluate_on: Literal["test", "validation"] = "test"
    """The split that the finished model predicts. Take `validation` while you choose settings."""
    trackers: list[Literal["tensorboard", "wandb"]] = Field([])
    """Where the log is also sent. Each needs the extra of its name."""
    machine: MachineConfig = MachineConfig()
    """Device, precision and memory."""

    @property
    def starting_model_name(self) -> str | None:
        """`model.name`, or None if the method does not read that key."""
        return self.model.name

    @property
    def run_directory(self) -> Path:
        return Path(self.output_dir).expanduser()

    @property
    def cache(self) -> Path:
        return Path(self.cache_dir).expanduser() if self.cache_dir else self.run_directory.resolve().parent / ".cache"
