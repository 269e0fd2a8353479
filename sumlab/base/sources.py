"""Digests of source code, for the keys of results that the code determines."""

import ast
import importlib.util
import inspect
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from types import CodeType, FunctionType, MethodType
from typing import Any

from sumlab.base.files import compute_digest, compute_file_digest

CORE_PACKAGE = "sumlab"
BUILTIN_PACKAGES = (CORE_PACKAGE, "gecsum", "sentmask", "sumlab_baselines")
# These layers start runs and present results. They determine no weights, candidates or predictions.
EXCLUDED_LAYERS = ("sumlab.cli.", "sumlab.experiments.", "sumlab.report.", "sumlab.runs.")
_LIBRARY_DIRECTORIES = [
    Path(path).resolve() for path in (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
]
_PLAIN_TYPES = (str, bytes, int, float, type(None))

_plugins: dict[str, object] = {}
_user_packages: set[str] = set()  # named by a config, so they are user code even in site-packages
_loaded_sources: dict[Path, tuple[object, str]] = {}  # the module's spec, and the file's digest when it was loaded


def register_package(module_name: str) -> None:
    """Count the package of `module_name` as user code, and record the source that was just imported."""
    _user_packages.add(module_name.partition(".")[0])
    _digest_modules([module_name], include_builtin=False)


def register_plugin(name: str, plugin: object) -> None:
    """Record that `module:attribute` resolved to `plugin`; a partial or an instance does not name that module."""
    if _plugins.get(name) is not plugin:
        _plugins[name] = plugin
        register_package(name.partition(":")[0])


def compute_code_digest(*targets: object) -> str:
    """Digest the core, the modules that define `targets`, and their transitive imports other than libraries.

    A target is a function, class, partial or callable object. An object's callable attributes count; its data does not.
    """
    core = {name: digest for name, digest in _digest_builtin_modules().items() if _get_package(name) == CORE_PACKAGE}
    return compute_digest(core, _digest_targets(targets, include_builtin=True))


def compute_plugin_digest(name: str) -> str | None:
    """Digest only the user code of the plug-in `name`. Return None if no plug-in was resolved from `name`."""
    return compute_digest(_digest_targets([_plugins[name]], include_builtin=False)) if name in _plugins else None


def compute_package_digest() -> str:
    """Digest the core and all built-in method packages."""
    return compute_digest(_digest_builtin_modules())


def refresh_package_digest() -> None:
    """Reread the built-in source. Between calls its digests are constant, so an edit does not disturb a live run."""
    _digest_builtin_modules.cache_clear()
    _digest_builtin_modules()


@cache
def _digest_builtin_modules() -> dict[str, str]:
    root = Path(__file__).parents[2]
    paths = {
        ".".join(path.relative_to(root).with_suffix("").parts): path
        for package in BUILTIN_PACKAGES
        for path in (root / package).rglob("*.py")
    }
    names = {name: name.removesuffix(".__init__") for name in paths if not name.startswith(EXCLUDED_LAYERS)}
    return {module_name: _digest_source(module_name, paths[name]) for name, module_name in names.items()}


def _digest_source(module_name: str, path: Path) -> str:
    """A file that was edited after its import gets a digest of both versions, since either may be running."""
    spec, digest = getattr(sys.modules.get(module_name), "__spec__", None), compute_file_digest(path)
    loaded_spec, loaded_digest = _loaded_sources.get(path, (None, digest))
    if loaded_spec is not None and loaded_spec is not spec:  # reloaded
        loaded_digest = digest
    _loaded_sources[path] = spec, loaded_digest
    return digest if digest == loaded_digest else loaded_digest + digest


def _digest_targets(targets: Iterable[object], include_builtin: bool) -> Any:
    module_names: set[str] = set()
    visited: dict[int, object] = {}

    def visit(target: object) -> Any:
        """Collect the modules that define `target`, and return the values that distinguish it within them."""
        if isinstance(target, _PLAIN_TYPES):
            return repr(target)
        if isinstance(target, tuple | list):
            return [*map(visit, target)]
        if isinstance(target, Mapping):
            return visit([*target.items()])
        if isinstance(target, CodeType):
            return [target.co_code.hex(), target.co_names, visit(target.co_consts)]
        if id(target) in visited:
            return None
        visited[id(target)] = target
        target_class = target if isinstance(target, type) else type(target)
        module_names.update(base.__module__ for base in target_class.__mro__)
        if not callable(target):
            return None
        module_names.update(name.partition(":")[0] for name, plugin in _plugins.items() if plugin is target)
        if isinstance(target, partial):
            return visit([target.func, target.args, target.keywords])
        if isinstance(target, MethodType):
            return visit([target.__func__, target.__self__])
        if isinstance(target, FunctionType):
            return visit_function(target)
        attributes = [*getattr(target, "__dict__", {}).values()]
        if _find_source(target_class.__module__) is None:
            return visit([value for value in vars(target_class).values() if isinstance(value, FunctionType)])
        if target is not target_class:
            visit([*_iterate_components(attributes)])
        return None

    def visit_function(function: FunctionType) -> Any:
        module_name = function.__globals__.get("__name__", "")
        module_names.add(module_name)
        variables = inspect.getclosurevars(function)
        if _find_source(module_name) is None:  # defined in a notebook or a shell
            return visit([function.__code__, function.__defaults__, variables.nonlocals, variables.globals])
        if _is_user_module(module_name):
            return [function.__qualname__, function.__code__.co_firstlineno, visit(variables.nonlocals)]
        return visit([*filter(callable, variables.nonlocals.values())])

    values = [*map(visit, targets)]
    return [values, _digest_modules(module_names, include_builtin)]


def _iterate_components(attributes: Iterable[object]) -> Iterator[object]:
    for value in attributes:
        if isinstance(value, dict | list | tuple):
            yield from filter(callable, value.values() if isinstance(value, dict) else value)
        else:
            yield value


def _digest_modules(module_names: Iterable[str], include_builtin: bool) -> dict[str, str]:
    digests: dict[str, str] = {}
    pending, visited = set(module_names), {""}
    while pending := pending - visited:
        visited.add(name := pending.pop())
        is_method = include_builtin and name in _digest_builtin_modules() and _get_package(name) != CORE_PACKAGE
        pending.add(name.rpartition(".")[0])
        if (is_method or _is_user_module(name)) and (path := _find_source(name)):
            digests[name] = _digest_builtin_modules()[name] if is_method else _digest_source(name, path)
            package = name if path.stem == "__init__" else name.rpartition(".")[0]
            pending.update(_parse_imports(path.read_bytes(), package))
    return digests


def _get_package(module_name: str) -> str:
    return module_name.partition(".")[0]


def _is_user_module(name: str) -> bool:
    if _get_package(name) in BUILTIN_PACKAGES or not (path := _find_source(name)):
        return False
    return _get_package(name) in _user_packages or not any(map(path.resolve().is_relative_to, _LIBRARY_DIRECTORIES))


def _find_source(module_name: str) -> Path | None:
    """Locate a module's source file without importing it."""
    package, *parts = module_name.split(".")
    if module_name in sys.modules:
        paths = [Path(getattr(sys.modules[module_name], "__file__", None) or "")]
    elif not package or package == "__main__" or not (spec := importlib.util.find_spec(package)):
        return None
    elif parts:
        stems = [Path(directory, *parts) for directory in spec.submodule_search_locations or ()]
        paths = [path for stem in stems for path in (stem / "__init__.py", stem.with_suffix(".py"))]
    else:
        paths = [Path(spec.origin or "")]
    return next((path for path in paths if path.suffix == ".py" and path.is_file()), None)


@cache
def _parse_imports(source: bytes, package: str) -> set[str]:
    """The names that any import statement in `source` may refer to as modules."""
    names: set[str] = set()
    with suppress(SyntaxError):  # an unparsable module cannot run, so its imports determine nothing
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                names.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                with suppress(ImportError):
                    module_name = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                    names.update(f"{module_name}.{alias.name}" for alias in node.names)
    return names
