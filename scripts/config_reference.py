"""Write docs/config.md from the schemas: `python scripts/config_reference.py`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

import gecsum.config
import sentmask.config
from sumlab.config import schema
from sumlab.config.loading import find_section_schema

PAGE = Path(__file__).parent.parent / "docs/config.md"
INTRODUCTION = """\
<!-- Written by scripts/config_reference.py. -->
# Configs

A config is a YAML file or a shipped name; `sumlab config list` gives the names.

```yaml
extends: [gecsum/default, datasets/samsum]   # later ones win, and this file wins over both
likelihood: {lr: 3e-5}
```

- Sections merge key by key, lists are replaced whole, and `null` switches a section off.
- `key=value` on the command line wins over every file, as in `contrastive.candidates.count=8`. Values are YAML.
- `extends` looks beside the file, then among the shipped names. Every other path starts from the working directory.
- An unknown key, a repeated key or a wrong type is refused before any model loads. So is nesting past 32 levels,
  or more than 100,000 values with aliases expanded.
- `sumlab config show NAME` prints a config with every key filled in, and `sumlab config copy NAME FILE` saves it.

The defaults below are the schemas'. A shipped config such as `gecsum/default` sets its own on top.
"""


def format_sections(section: type[BaseModel], prefix: str, skip: set[str]) -> Iterator[str]:
    fields = {name: field for name, field in section.model_fields.items() if name not in skip}
    rows = (f"| `{name}` | {format_default(field)} | {field.description} |" for name, field in fields.items())
    yield "\n".join(["| Key | Default | Meaning |", "|---|---|---|", *rows])
    for name, field in fields.items():
        if inner := find_section_schema(field.annotation):
            yield f"### `{prefix}{name}`"
            yield from format_sections(inner, f"{prefix}{name}.", set())


def format_default(field: FieldInfo) -> str:
    if field.is_required() or isinstance(field.default, BaseModel):
        return ""
    choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
    others = ", ".join(f"`{choice}`" for choice in choices if choice != field.default)
    shown = field.default if isinstance(field.default, str) and field.default else json.dumps(field.default)
    return f"`{shown}`" + (f" (or {others})" if others else "")


def format_page() -> str:
    shared = set(schema.Config.model_fields)
    blocks = ["## Every method", *format_sections(schema.Config, "", set())]
    blocks += ["## GECSum", *format_sections(gecsum.config.Config, "", shared)]
    blocks += ["## SentMask", *format_sections(sentmask.config.Config, "", shared)]
    return INTRODUCTION + "\n" + "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    PAGE.write_text(format_page(), encoding="utf-8")
