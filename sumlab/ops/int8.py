"""int8 linear layers on a CPU, with a scale for each output feature and for each token.

A few input features are far larger than the rest, and would take up the whole int8 range. Multiplying the inputs and
the weight by one orthogonal matrix spreads them over their neighbors, and leaves the product unchanged.
"""

import math
import warnings
from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from sumlab.ops.routes import FastRoute, check_close, create_check_inputs

# Without VNNI, the CPU adds two uint8 x int8 products in 16 bits. 2 * 255 * 63 fits; 2 * 255 * 127 would saturate.
MAX_WEIGHT, MAX_INPUT, INPUT_ZERO_POINT = 63, 127, 128
ROTATION_SIZE = 32  # features; larger blocks cost more and are no more accurate
REFINED_LOGIT_COUNT = 64


def pack_int8_weight(weight: Tensor) -> Any:
    """Quantize `[outputs, inputs]` into FBGEMM's layout, the fastest one for the few rows of a decoding step."""
    weight = _rotate_features(weight.detach())
    scales = _compute_row_scales(weight, MAX_WEIGHT).squeeze(1).double()
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # quantized tensors are deprecated
        quantized = torch.quantize_per_channel(
            weight, scales, torch.zeros(len(weight), dtype=torch.long), 0, torch.qint8
        )
    return torch.ops.quantized.linear_prepack(quantized, None)


def compute_int8_linear(inputs: Tensor, weight: Any, bias: Tensor | None) -> Tensor:
    """`inputs @ weight.T + bias` for a packed `weight`. Each row of `inputs` is quantized with its own scale."""
    inputs = _rotate_features(inputs)
    scales = _compute_row_scales(inputs, MAX_INPUT)
    multiply = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32
    outputs = multiply(inputs.div_(scales), 1.0, INPUT_ZERO_POINT, weight)
    return outputs.mul_(scales) if bias is None else torch.addcmul(bias, outputs, scales, out=outputs)


def compute_refined_logits(
    estimate_logits: Callable[[Tensor], Tensor], weight: Tensor, bias: Tensor | None, hidden: Tensor
) -> Tensor:
    """Estimate all logits, and recompute each row's largest in float32. The head causes most of T5's int8 error."""
    logits = estimate_logits(hidden)
    token_ids = logits.topk(min(REFINED_LOGIT_COUNT, len(weight)), sorted=False).indices
    exact_logits = torch.linalg.vecdot(functional.embedding(token_ids, weight), hidden[:, None])
    return logits.scatter_(1, token_ids, exact_logits if bias is None else exact_logits + bias[token_ids])


def _rotate_features(rows: Tensor) -> Tensor:
    rotation = _create_hadamard_matrix(math.gcd(rows.shape[-1], ROTATION_SIZE))
    return (rows.reshape(-1, len(rotation)) @ rotation).view(rows.shape)


@cache
def _create_hadamard_matrix(size: int) -> Tensor:
    """Sylvester's construction, scaled to be orthogonal. `size` must be a power of 2."""
    signs = [[(-1) ** (row & column).bit_count() for column in range(size)] for row in range(size)]
    return torch.tensor(signs, dtype=torch.float32, device="cpu") / math.sqrt(size)


def _compute_row_scales(rows: Tensor, max_value: int) -> Tensor:
    return rows.abs().amax(-1, keepdim=True).clamp_(min=1e-20).div_(max_value)


def _check_int8_linear(device: torch.device) -> None:
    inputs, weight, bias = create_check_inputs(device, torch.float32, (5, 64), (43, 64), (43,))
    # The rotation is its own inverse, so these rows have the largest products, which would saturate.
    inputs[0] = weight[0] = _rotate_features(torch.ones(64))
    actual = compute_int8_linear(inputs, pack_int8_weight(weight), bias)
    check_close(actual, functional.linear(inputs, weight, bias), 0.03)


INT8_LINEAR = FastRoute(
    operation="int8 linear layers",
    name="FBGEMM",
    fallback_name="float32",
    is_supported=lambda device: device.type == "cpu",
    compare_with_fallback=_check_int8_linear,
)
