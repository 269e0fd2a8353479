"""Imports of the method packages, plug-ins and optional dependencies that a config names."""

import importlib
import importlib.util
import pkgutil
from collections.abc import Callable, Mapping
from contextlib import suppress
from types import ModuleType
from typing import Any

from sumlab.base.errors import UserError, suggest_name
from sumlab.base.sources import register_package, register_plugin


def import_method_module(method: str, part: str) -> ModuleType:
    """A method is a package with a `config` module (`Config`) and a `method` module (`train`, `load`)."""
    spec = None
    if all(map(str.isidentifier, method.split("."))):
        with suppress(ModuleNotFoundError):  # the parent of a dotted name is missing
            spec = importlib.util.find_spec(method)
    modules = {module.name for module in pkgutil.iter_modules(spec.submodule_search_locations or [])} if spec else set()
    if not {"config", "method"} <= modules:
        raise UserError(f"method {method!r} is not an installed package with the modules `config` and `method`")
    module = importlib.import_module(f"{method}.{part}")
    register_package(module.__name__)
    return module


def resolve_plugin(name: str, known: Mapping[str, Callable[..., Any]]) -> Callable[..., Any]:
    """Return `known[name]`, or import `name` as `module:function`."""
    if name in known:
        return known[name]
    if ":" not in name:
        raise UserError(f"{name!r} is neither a known name nor `module:function`; {suggest_name(name, known)}")
    try:
        plugin = pkgutil.resolve_name(name)
    except (ImportError, AttributeError) as error:
        raise UserError(f"cannot import {name!r} ({error}); install it, or put its directory on PYTHONPATH") from None
    register_plugin(name, plugin)
    return plugin


def import_optional(module: str, extra: str) -> ModuleType:
    """Import an optional dependency."""
    try:
        return importlib.import_module(module)
    except ImportError:
        raise UserError(f"this config needs {module}: pip install 'sumlab[{extra}]'") from None
