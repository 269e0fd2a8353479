"""The keys of a training stage."""

from typing import Literal

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from sumlab.base.section import Section, Share

Schedule = Literal["inverse_sqrt", "linear", "cosine", "constant"]


class StageConfig(Section):
    batch_size: PositiveInt = 8
    """Documents in one update, over all processes."""
    optimizer: Literal["adam", "adamw", "adafactor"] = "adam"
    """`adafactor` keeps far less state, and takes `lr` as its absolute step size."""
    lr: PositiveFloat = 5e-5
    """The peak learning rate."""
    schedule: Schedule = "inverse_sqrt"
    """What the rate does after the warm-up. `inverse_sqrt` is GECSum's."""
    warmup: NonNegativeInt | Share = 0.1
    """Warm-up steps, or their share of the stage."""
    adam_epsilon: PositiveFloat = 1e-6
    """The epsilon of Adam and AdamW."""
    weight_decay: NonNegativeFloat = 0
    """An L2 penalty under `adam`; decoupled weight decay under `adamw` and `adafactor`."""
    clip_norm: PositiveFloat | None = 1
    """Largest norm of the gradient."""
    average: Share | None = None
    """Decay of a moving average of the weights, which is then what is validated and kept."""
    validate_every: PositiveInt | Literal["end"] | None = None
    """Steps between validations, or `end` for the last step. By default, one per pass or group of short rounds."""


class LikelihoodConfig(StageConfig):
    epochs: PositiveInt = 4
    """Passes over the training split."""
    label_smoothing: Share = 0.1
    """GECSum's alpha (Eq. 4)."""
