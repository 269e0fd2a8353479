import importlib
import sys
from functools import partial
from pathlib import Path

import pytest
import torch

from sumlab.base.errors import UserError
from sumlab.base.plugins import import_method_module, resolve_plugin
from sumlab.base.sources import compute_code_digest, compute_plugin_digest
from sumlab.config.stage import StageConfig

PLUGINS = """
from functools import cache, partial
import json
import torch
from .parts.classes import Scorer

def function(value):
    from .parts import deferred

bound = partial(max, 1)
anonymous = lambda value: value
instance = Scorer()
method = instance.__call__
cached = cache(function)
module = torch.nn.Sequential(Scorer())
"""
FILES = {
    "__init__.py": "",
    "plugins.py": PLUGINS,
    "parts/classes.py": "import torch\nclass Scorer(torch.nn.Module): pass\n",
    "parts/deferred.py": "from ..constants import *\n",
    "constants.py": "VALUE = 1\n",
    "unrelated.py": "",
    "nested/config.py": "",
    "nested/method.py": "",
}


@pytest.fixture
def package(tmp_path, monkeypatch):
    for name, source in FILES.items():
        (tmp_path / "user_package" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "user_package" / name).write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path / "user_package"
    for name in [name for name in sys.modules if name.startswith("user_package")]:
        del sys.modules[name]


def append_line(path):
    path.write_text(path.read_text() + "\nEDITED = True\n")


@pytest.mark.parametrize("name", ["function", "bound", "anonymous", "instance", "method", "cached", "module", "Scorer"])
def test_a_digest_covers_the_defining_module_and_its_transitive_imports(package, name):
    plugin = resolve_plugin(f"user_package.plugins:{name}", {})
    digests = [compute_code_digest(plugin)]
    for path in ("unrelated.py", "plugins.py", "parts/classes.py", "constants.py"):
        append_line(package / path)
        digests.append(compute_code_digest(plugin))
    assert digests[0] == digests[1]
    assert len(set(digests)) == 4


def test_a_submodules_class_counts_and_its_mode_does_not(package):
    model = torch.nn.Sequential(importlib.import_module("user_package.parts.classes").Scorer())
    digest = compute_code_digest(model)
    assert compute_code_digest(model.eval()) == digest
    append_line(package / "parts/classes.py")
    assert compute_code_digest(model) != digest


def test_an_edit_that_is_not_loaded_differs_from_the_loaded_edit(package):
    name = "user_package.plugins:function"
    resolve_plugin(name, {})
    append_line(package / "plugins.py")
    stale_digest = compute_plugin_digest(name)
    importlib.reload(sys.modules["user_package.plugins"])
    resolve_plugin(name, {})
    assert compute_plugin_digest(name) != stale_digest


def test_bound_arguments_and_functions_without_a_file_are_distinguished():
    def define_function(source):
        exec(f"{source}\ndef score(): return helper()", namespace := {"__name__": "notebook_cell"})
        return namespace["score"]

    targets = [partial(Path, "a"), partial(Path, "b"), *(define_function(f"helper = lambda: {n}.5") for n in (1, 2))]
    assert len({*map(compute_code_digest, targets)}) == 4


def test_a_method_may_have_a_dotted_name(package):
    assert import_method_module("user_package.nested", "config").__name__ == "user_package.nested.config"
    for name in ("user_package.parts", "user_package.constants.inner", "absent.inner", ".relative"):
        with pytest.raises(UserError, match="is not an installed package"):
            import_method_module(name, "config")


def test_defaults_stay_out_of_a_digest_and_0_equals_0_point_0():
    assert StageConfig(weight_decay=0.0, lr=5e-5).dump_overrides() == {}
    assert {repr(StageConfig(warmup=zero).dump_overrides()) for zero in (0, 0.0)} == {"{'warmup': 0}"}
