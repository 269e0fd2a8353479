import importlib
import pkgutil

import pytest

import benchmarks
from benchmarks import cuda


@pytest.mark.parametrize("name", [module.name for module in pkgutil.iter_modules(benchmarks.__path__)])
def test_benchmark_imports_and_is_documented(name):
    assert importlib.import_module(f"benchmarks.{name}").__doc__


def test_cuda_benchmark_completes_every_task_on_a_cpu(monkeypatch, capfd):
    monkeypatch.setattr("sys.argv", ["cuda", "--rehearse"])
    cuda.main()
    assert "limited to 12 GiB" in capfd.readouterr().out
