"""The base of every config schema."""

import json
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

Share = Annotated[float, Field(ge=0, lt=1)]


class Section(BaseModel):
    """A block of a config. It refuses unknown keys and wrong types, and a key's docstring goes in the reference."""

    model_config = ConfigDict(
        extra="forbid",
        strict=True,
        frozen=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        validate_default=True,
    )

    def dump_overrides(self) -> dict[str, Any]:
        """The values for a digest: keys at their default are omitted, and 0 equals 0.0."""
        return json.loads(self.model_dump_json(exclude_defaults=True), parse_float=_parse_number)


def _parse_number(text: str) -> float:
    number = float(text)
    return int(number) if number.is_integer() else number
