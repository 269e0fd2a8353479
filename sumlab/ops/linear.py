"""Linear layers: oneDNN for float32 on a CPU, and weights that are prepacked for decoding."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, TypeGuard

import torch
import xxhash
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint
from torch.utils.weak import WeakIdKeyDictionary

from sumlab.ops.float16 import (
    CHECKED_ROW_COUNT,
    FLOAT16_WEIGHTS,
    USES_BEFORE_PACKING,
    compute_float16_linear,
    fits_float16,
    pack_float16_weight,
)
from sumlab.ops.int8 import INT8_LINEAR, compute_int8_linear, pack_int8_weight
from sumlab.ops.routes import FastRoute, check_close, create_check_inputs

type TensorFunction = Callable[[Tensor], Tensor]
type Recomputation = tuple[Callable[..., Tensor], tuple[Tensor, ...]]  # a function and its arguments
ALIGNMENT = 8  # elements; tensor-core kernels require rows that start at multiples of 16 bytes
PREPACK_ROW_COUNT = 16  # the input size for which oneDNN chooses the blocked layout
SINGLE_KERNEL_MODULES = (nn.LayerNorm, nn.GELU)  # they have no intermediate values
_recomputations = WeakIdKeyDictionary()  # output of `apply_recomputable` -> Recomputation


def has_hooks(module: nn.Module) -> bool:
    """Return whether calling `module` runs anything besides its class's `forward`."""
    hooks = module._forward_hooks, module._forward_pre_hooks, module._backward_hooks, module._backward_pre_hooks
    return any(hooks) or "forward" in vars(module) or bool(nn.modules.module._has_any_global_hook())


def is_plain_linear(module: nn.Module) -> TypeGuard[nn.Linear]:
    return type(module) is nn.Linear and not has_hooks(module)


def apply_linear(module: nn.Module, inputs: Tensor) -> Tensor:
    """Return `module(inputs)`."""
    if is_plain_linear(module) and _supports_onednn(module.weight):
        recomputation = _recomputations.get(inputs, (lambda tensor: tensor, (inputs,)))
        return _OneDnnLinear.apply(inputs, module.weight, module.bias, recomputation)
    return module(inputs)


def apply_recomputable(module: nn.Module, *inputs: Tensor) -> Tensor:
    """Apply a norm or an activation. On a CPU, only `inputs` are saved for the backward pass.

    The module recomputes its intermediate values, and an `apply_linear` that consumes its output recomputes that.
    """
    if not (inputs[0].is_cpu and inputs[0].requires_grad) or any(map(has_hooks, module.modules())):
        return module(*inputs)
    if isinstance(module, SINGLE_KERNEL_MODULES):
        outputs = module(*inputs)
    else:
        outputs = checkpoint(module, *inputs, use_reentrant=False)
    if outputs is not inputs[0]:
        _recomputations[outputs] = (module, inputs)
    return outputs


def compute_linear(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """Return `inputs @ weight.T + bias`. Not differentiable."""
    return (_compute_onednn_linear if _supports_onednn(weight) else functional.linear)(inputs, weight, bias)


def cast_for_autocast(tensor: Tensor) -> Tensor:
    """Cast to the autocast dtype once; otherwise each consumer casts `tensor` and saves its own copy."""
    device_type = tensor.device.type
    is_eligible = tensor.dtype == torch.float32 and torch.is_autocast_enabled(device_type)
    return tensor.to(torch.get_autocast_dtype(device_type)) if is_eligible else tensor


def cast_and_align(weight: Tensor, bias: Tensor | None) -> tuple[Tensor, Tensor | None]:
    """Under autocast, pad the output features to a multiple of `ALIGNMENT`. The added outputs are -inf."""
    padding = -len(weight) % ALIGNMENT
    weight, bias = cast_for_autocast(weight), None if bias is None else cast_for_autocast(bias)
    if not (padding and torch.is_autocast_enabled(weight.device.type)):
        return weight, bias
    bias = weight.new_zeros(len(weight)) if bias is None else bias
    return functional.pad(weight, (0, 0, 0, padding)), functional.pad(bias, (0, padding), value=-torch.inf)


class PackedWeightCache:
    """Weights in oneDNN's blocked layout, in float16 or in int8, validated by a hash of their contents.

    `Tensor._version` cannot validate an entry: fused optimizers and writes through `.data` do not increment it.
    """

    def __init__(self) -> None:
        self.entries = WeakIdKeyDictionary()  # weight -> (content key, result of `_pack_weight`)
        self.use_counts = WeakIdKeyDictionary()  # weight -> the number of `prepack_linear` calls

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """A copy starts empty, because packed tensors cannot be copied or pickled."""
        return type(self), ()

    def prepack_linear(
        self, weight: Tensor, bias: Tensor | None, use_int8: bool = False, is_decoding: bool = True
    ) -> TensorFunction:
        """Return a linear function for repeated calls without gradients, valid until `weight` or `bias` changes."""
        use_int8 = use_int8 and weight.dtype == torch.float32 and INT8_LINEAR.is_enabled(weight.device)
        if not (use_int8 or _supports_onednn(weight)):
            feature_count, (weight, bias) = len(weight), cast_and_align(weight, bias)
            return lambda inputs: functional.linear(inputs, weight, bias)[:, :feature_count]
        self.use_counts[weight] = use_count = self.use_counts.get(weight, 0) + 1
        try_float16 = not use_int8 and use_count > USES_BEFORE_PACKING and _may_use_float16(weight)
        if not (is_decoding or use_int8 or try_float16):
            return partial(_compute_onednn_linear, weight=weight, bias=bias)
        digest = xxhash.xxh3_128_digest(weight.detach().contiguous().numpy().data)
        content_key = weight.shape, use_int8, try_float16, digest
        if weight not in self.entries or self.entries[weight][0] != content_key:
            self.entries[weight] = content_key, _pack_weight(weight, use_int8, try_float16)
        return partial(self.entries[weight][1], bias=bias)

    def create_linear_function(self, use_int8: bool, is_decoding: bool) -> Callable[[nn.Module, Tensor], Tensor]:
        """Return an `apply_linear` without gradients that prepacks each module once, valid until a weight changes.

        Outside decoding, inputs have too many rows to gain from a packed float32 copy.
        """

        @cache
        def prepack_module(module: nn.Module) -> TensorFunction:
            if is_plain_linear(module) and (is_decoding or use_int8 or _may_use_float16(module.weight)):
                return self.prepack_linear(module.weight, module.bias, use_int8, is_decoding)
            return partial(apply_linear, module)

        return lambda module, inputs: prepack_module(module)(inputs)


def _pack_weight(weight: Tensor, use_int8: bool, try_float16: bool) -> Callable[..., Tensor]:
    """Return a function of `inputs` and `bias`."""
    if use_int8:
        return partial(compute_int8_linear, weight=pack_int8_weight(weight))
    if try_float16 and fits_float16(weight):
        return partial(compute_float16_linear, weight=pack_float16_weight(weight))
    return partial(_compute_onednn_linear, weight=_pack_onednn_weight(weight))


def _may_use_float16(weight: Tensor) -> bool:
    """Check the first chunk of rows only."""
    is_supported = _supports_onednn(weight) and FLOAT16_WEIGHTS.is_enabled(weight.device)
    return is_supported and fits_float16(weight[:CHECKED_ROW_COUNT])


def _supports_onednn(weight: Tensor) -> bool:
    """For float32, `functional.linear` calls MKL, which is up to three times slower on AMD processors."""
    is_float32 = weight.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    return is_float32 and ONEDNN_LINEAR.is_enabled(weight.device)


# These two operators are private. The public route, `Tensor.to_mkldnn`, copies every operand and cannot prepack.
def _compute_onednn_linear(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")


def _pack_onednn_weight(weight: Tensor) -> Tensor:
    return torch.ops.mkldnn._reorder_linear_weight(weight.detach(), PREPACK_ROW_COUNT)


class _OneDnnLinear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None, recomputation: Recomputation) -> Tensor:
        ctx.recompute_inputs, saved_tensors = recomputation
        ctx.save_for_backward(weight, *saved_tensors)
        return _compute_onednn_linear(inputs, weight, bias)

    @staticmethod
    def backward(ctx: Any, grad_outputs: Tensor) -> tuple[Tensor | None, ...]:
        weight, *saved_tensors = ctx.saved_tensors
        needs_grad_inputs, needs_grad_weight, needs_grad_bias, _ = ctx.needs_input_grad
        return (
            grad_outputs @ weight if needs_grad_inputs else None,
            grad_outputs.T @ ctx.recompute_inputs(*saved_tensors) if needs_grad_weight else None,
            grad_outputs.sum(0) if needs_grad_bias else None,
            None,
        )


def _check_onednn_linear(device: torch.device) -> None:
    inputs, weight, bias = create_check_inputs(device, torch.float32, (5, 24), (43, 24), (43,))
    for operand in (weight, _pack_onednn_weight(weight)):
        check_close(_compute_onednn_linear(inputs, operand, bias), functional.linear(inputs, weight, bias), 1e-5)


ONEDNN_LINEAR = FastRoute(
    operation="float32 linear layers",
    name="oneDNN",
    fallback_name="torch.nn.functional.linear",
    is_supported=lambda device: device.type == "cpu" and torch.backends.mkldnn.is_available(),
    compare_with_fallback=_check_onednn_linear,
)
