"""Parsing and serializing YAML, with size limits."""

import io
import re
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError, events
from ruamel.yaml.error import MarkedYAMLError

from sumlab.base.errors import UserError

MAX_DEPTH = 32
MAX_VALUES = 100_000
MAX_BYTES = 1_000_000


def read_yaml(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} has {path.stat().st_size:,} bytes; the limit for a YAML file is {MAX_BYTES:,}")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8 (byte {error.start}); save it as UTF-8") from None
    values = parse_yaml(text, str(path))
    if not isinstance(values, dict):
        raise UserError(f"{path} must hold `key: value` lines")
    return values


def parse_yaml(text: str, origin: str) -> Any:
    try:
        _check_size(text)
        return YAML(typ="safe", pure=True).load(text)
    except MarkedYAMLError as error:
        if match := re.search(r"^[\w \xa0-]*:?\xa0", text, re.MULTILINE):  # The parser fails on a later line.
            line_number = text.count("\n", 0, match.start()) + 1
            raise UserError(f"{origin}, line {line_number}: a no-break space; replace it with a space") from None
        line_index = error.problem_mark.line
        line = [*text.splitlines(), ""][line_index][:80]  # repr makes tabs and no-break spaces visible
        raise UserError(f"{origin}, line {line_index + 1}: {error.problem}, in {line!r}") from None
    except (YAMLError, ValueError, TypeError) as error:
        raise UserError(f"{origin}: {str(error).splitlines()[0]}") from None


def dump_yaml(values: Any) -> str:
    yaml = YAML(typ="safe", pure=True)
    yaml.default_flow_style = False
    yaml.representer.sort_base_mapping_type_on_output = False
    stream = io.StringIO()
    yaml.dump(values, stream)
    return stream.getvalue()


def _check_size(text: str) -> None:
    """Enforce `MAX_DEPTH` and `MAX_VALUES` on the alias-expanded document, without expanding it."""
    value_count = 0
    anchor_sizes: dict[str, int] = {}
    open_collections: list[tuple[str, int]] = []
    for event in YAML(typ="safe", pure=True).parse(text):
        if isinstance(event, events.CollectionStartEvent):
            open_collections.append((event.anchor, value_count))
            anchor_sizes[event.anchor] = MAX_VALUES  # until it ends: a recursive alias expands without bound
        elif isinstance(event, events.CollectionEndEvent):
            anchor, start = open_collections.pop()
            anchor_sizes[anchor] = value_count - start
        value_count += anchor_sizes.get(event.anchor, 1) if isinstance(event, events.AliasEvent) else 1
        if len(open_collections) > MAX_DEPTH:
            raise ValueError(f"it is nested more than {MAX_DEPTH} levels deep")
        if value_count > MAX_VALUES:
            raise ValueError(f"it holds more than {MAX_VALUES:,} values, counting what its aliases repeat")
