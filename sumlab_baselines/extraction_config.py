"""The keys that the trained extractors share."""

from pydantic import PositiveInt

from sumlab.config.stage import StageConfig


class EpochsConfig(StageConfig):
    epochs: PositiveInt = 1
    """Passes over the training split."""
