"""Locating, merging and validating configs."""

from collections.abc import Iterable, Mapping
from itertools import count
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from sumlab.base.errors import UserError, suggest_name
from sumlab.base.filenames import CONFIG, ENVIRONMENT
from sumlab.base.files import SHIPPED_DIRECTORY
from sumlab.base.plugins import import_method_module
from sumlab.config.schema import Config
from sumlab.config.yaml_text import MAX_DEPTH, parse_yaml, read_yaml

CONFIG_DIRECTORY = SHIPPED_DIRECTORY / "configs"
MAX_PARENTS = 100


def list_shipped_configs() -> list[str]:
    return sorted(
        path.relative_to(CONFIG_DIRECTORY).with_suffix("").as_posix() for path in CONFIG_DIRECTORY.rglob("*.yaml")
    )


def locate_config(name: str, directory: Path = Path()) -> Path:
    """Resolve `name` as a path relative to `directory`, or else as a shipped config."""
    for path in (directory / Path(name).expanduser(), CONFIG_DIRECTORY / f"{name}.yaml"):
        if path.is_file():
            return path
    raise UserError(f"no config file or shipped config is named {name!r}; {suggest_name(name, list_shipped_configs())}")


def load_config(name: str, overrides: Iterable[str] = ()) -> Config:
    path = locate_config(name)
    values = read_extended_config(path)
    if path.name == CONFIG and path.with_name(ENVIRONMENT).is_file():
        # A run's stored config refers to that run, even if the run was moved or the working directory differs.
        values["output_dir"] = str(path.parent)
    values = merge_values(values, parse_overrides(overrides))
    values.setdefault(
        "output_dir", f"runs/{(name if path.is_relative_to(CONFIG_DIRECTORY) else path.stem).replace('/', '-')}"
    )
    return build_config(values)


def resolve_config_values(name: str, overrides: Iterable[str] = ()) -> dict[str, Any]:
    """A config with its defaults filled in. A fragment that names no method, such as a data set's, is not validated."""
    values = merge_values(read_extended_config(locate_config(name)), parse_overrides(overrides))
    return load_config(name, overrides).model_dump() if "method" in values else values


def build_config(values: Mapping[str, Any]) -> Config:
    """Validate against the schema of the method that the values name."""
    if not isinstance(values.get("method"), str):
        raise UserError("the config names no method; start it with `extends: gecsum/default` or `sentmask/default`")
    return validate_values(import_method_module(values["method"], "config").Config, values)


def read_extended_config(path: Path) -> dict[str, Any]:
    """A file's values, merged over those of the configs that it extends, left to right. Each file is read once."""
    resolved: dict[Path, dict[str, Any]] = {}
    parent_counter = count(1)

    def resolve_file(file: Path, descendants: tuple[Path, ...]) -> dict[str, Any]:
        key = file.parent.resolve() / file.name  # A symbolic link's parents are located from the link's directory.
        if key in descendants:
            raise UserError(f"{file} extends itself")
        if len(descendants) > MAX_DEPTH:
            raise UserError(f"{file}: `extends` goes more than {MAX_DEPTH} files deep")
        if key not in resolved:
            file_values = read_yaml(file)
            parents = file_values.pop("extends", [])
            inherited: dict[str, Any] = {}
            for parent in parents if isinstance(parents, list) else [parents]:
                if next(parent_counter) > MAX_PARENTS:
                    raise UserError(
                        f"{path} and the files that it extends have more than {MAX_PARENTS} `extends` entries"
                    )
                parent_values = resolve_file(locate_config(str(parent), file.parent), (*descendants, key))
                inherited = merge_values(inherited, parent_values)
            resolved[key] = merge_values(inherited, file_values)
        return resolved[key]

    return resolve_file(path, ())


def merge_values(base: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in overrides.items():
        nested = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = merge_values(merged[key], value) if nested else value
    return merged


def parse_overrides(overrides: Iterable[str]) -> dict[str, Any]:
    """`["a.b=1"]` to `{"a": {"b": 1}}`. Values are parsed as YAML."""
    values: dict[str, Any] = {}
    for override in overrides:
        key, equals, text = override.partition("=")
        if not equals:
            raise UserError(f"{override!r} is not of the form key=value")
        # YAML would parse the colon in `prefix=summarize: ` as a mapping, and the # in a file name as a comment.
        is_text = not text.startswith(tuple("[{'\"")) and any(character in text for character in ":#")
        values = merge_values(values, nest_value(key, text if is_text else parse_yaml(text, override)))
    return values


def nest_value(dotted_key: str, value: Any) -> dict[str, Any]:
    head, _, rest = dotted_key.partition(".")
    return {head: nest_value(rest, value) if rest else value}


def flatten_values(values: Mapping[str, Any]) -> dict[str, Any]:
    """`{"a": {"b": 1}}` to `{"a.b": 1}`."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        if isinstance(value, dict):
            flat |= {f"{key}.{inner}": leaf for inner, leaf in flatten_values(value).items()}
        else:
            flat[key] = value
    return flat


def validate_values[Schema: BaseModel](schema: type[Schema], values: Mapping[str, Any]) -> Schema:
    """Instantiate `schema` from `values`, or raise a one-line `UserError`."""
    try:
        return schema.model_validate(values)
    except ValidationError as error:
        # A misspelled key is reported as both unknown and missing; the unknown key is the cause.
        detail = min(error.errors(), key=lambda detail: detail["type"] != "extra_forbidden")
    keys = []
    section: type[BaseModel] = schema
    for part in map(str, detail["loc"]):
        if part in section.model_fields:
            keys.append(part)
            section = find_section_schema(section.model_fields[part].annotation) or section
    if detail["type"] == "extra_forbidden":
        unknown_key = str(detail["loc"][-1])
        raise UserError(
            f"unknown key {'.'.join([*keys, unknown_key])!r}; {suggest_name(unknown_key, section.model_fields)}"
        )
    prefix = f"{'.'.join(keys)}: " if keys else ""
    if detail["type"] in ("value_error", "missing"):
        raise UserError(prefix + detail["msg"].removeprefix("Value error, "))
    raise UserError(f"{prefix}{detail['msg']}, not {detail['input']!r}")


def find_section_schema(annotation: Any) -> type[BaseModel] | None:
    """The schema in an annotation such as `LoraConfig | None`, if it has one."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(find_section_schema, get_args(annotation))), None)
