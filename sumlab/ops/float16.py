"""float32 linear layers on a CPU, from weights that are stored in float16 without loss.

Checkpoints that were trained in half precision, such as BART's, have such weights. A decoding step has few rows, so its
time is largely that of reading the weights.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from sumlab.ops.routes import FastRoute, check_close, create_check_inputs

FLOAT32_ROUNDING = 2**-24  # relative error
CHECKED_ROW_COUNT = 64  # per chunk
USES_BEFORE_PACKING = 8  # batches; packing takes about as long as this many searches of one article save


def fits_float16(weight: Tensor) -> bool:
    """Return whether float16 changes no element by more than float32 rounds the largest in its chunk of rows.

    The tolerance admits bfloat16 checkpoints, whose smallest elements are subnormal in float16.
    """
    chunks = weight.detach().split(CHECKED_ROW_COUNT)
    return all((rows - rows.half()).abs_().max() <= FLOAT32_ROUNDING * rows.abs().max() for rows in chunks)


def pack_float16_weight(weight: Tensor) -> Any:
    return torch.ops.quantized.linear_prepack_fp16(weight.detach(), None)


def compute_float16_linear(inputs: Tensor, weight: Any, bias: Tensor | None) -> Tensor:
    """`inputs @ weight.T + bias` for a packed `weight`. The products and sums are in float32."""
    outputs = torch.ops.quantized.linear_dynamic_fp16(inputs, weight)
    return outputs if bias is None else outputs.add_(bias)


def _check_float16_linear(device: torch.device) -> None:
    inputs, weight, bias = create_check_inputs(device, torch.float32, (5, 24), (43, 24), (43,))
    weight = weight.half().float()
    actual = compute_float16_linear(inputs, pack_float16_weight(weight), bias)
    check_close(actual, functional.linear(inputs, weight, bias), 1e-5)


FLOAT16_WEIGHTS = FastRoute(
    operation="float32 linear layers whose weights fit float16",
    name="FBGEMM",
    fallback_name="float32 weights",
    is_supported=lambda device: device.type == "cpu" and "fbgemm" in torch.backends.quantized.supported_engines,
    compare_with_fallback=_check_float16_linear,
)
