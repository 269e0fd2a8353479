"""`sumlab doctor`."""

import platform
lazy from importlib.metadata import version

lazy import torch

from sumlab.base.errors import UserError
from sumlab.base.version import VERSION
from sumlab.cli.arguments import Subparsers, add_command
lazy from sumlab.config.machine import MachineConfig
lazy from sumlab.ops.attention import PACKED_ATTENTION, PACKED_ATTENTION_WITH_DROPOUT
lazy from sumlab.ops.cuda_graph import CUDA_GRAPHS
lazy from sumlab.ops.float16 import FLOAT16_WEIGHTS
lazy from sumlab.ops.int8 import INT8_LINEAR
lazy from sumlab.ops.linear import ONEDNN_LINEAR
lazy from sumlab.runtime.devices import MIN_CPU_BFLOAT16_PARAMETERS, has_cpu_bfloat16, trains_in_bfloat16, uses_bfloat16

LIBRARIES = ("torch", "transformers", "tokenizers", "numpy")


def add_commands(subparsers: Subparsers) -> None:
    add_command(subparsers, "doctor", check_installation)


def check_installation() -> None:
    """Print versions and devices, and check each fast route against its fallback."""
    print(f"sumlab {VERSION}, Python {platform.python_version()}, {platform.platform()}")
    print(", ".join(f"{library} {version(library)}" for library in LIBRARIES))
    gpus = [torch.device("cuda", index) for index in range(torch.cuda.device_count())]
    print(f"CUDA {torch.version.cuda or 'is not in this PyTorch build'}; visible GPUs: {len(gpus)}")
    routes = ONEDNN_LINEAR, FLOAT16_WEIGHTS, INT8_LINEAR, PACKED_ATTENTION, PACKED_ATTENTION_WITH_DROPOUT, CUDA_GRAPHS
    failure_count = 0
    for device in [torch.device("cpu"), *gpus]:
        print(f"\n{device}: {_describe_device(device)}; default precision {_describe_precision(device)}")
        for route in routes:
            if not route.is_supported(device):
                status = route.fallback_name
            elif error := route.find_error(device):
                status = f"{route.fallback_name}, because {route.name} failed its check ({error})"
                failure_count += 1
            else:
                status = f"{route.name} (check passed)"
            print(f"  {route.operation}: {status}", flush=True)
    if failure_count:
        raise UserError(f"failed checks: {failure_count}; runs use the fallback routes, which are slower")


def _describe_precision(device: torch.device) -> str:
    if uses_bfloat16(MachineConfig(), device):
        return "bfloat16"
    if trains_in_bfloat16(MachineConfig(), device, MIN_CPU_BFLOAT16_PARAMETERS):
        return f"float32, and bfloat16 to train {MIN_CPU_BFLOAT16_PARAMETERS:,} weights or more"
    return "float32"


def _describe_device(device: torch.device) -> str:
    if device.type == "cpu":
        instructions = torch.backends.cpu.get_cpu_capability() + (" with bfloat16" if has_cpu_bfloat16() else "")
        return f"{instructions}, thread count {torch.get_num_threads()}"
    gpu = torch.cuda.get_device_properties(device)
    return f"{gpu.name}, compute capability {gpu.major}.{gpu.minor}, {gpu.total_memory / 2**30:.0f} GiB"
