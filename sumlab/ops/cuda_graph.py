"""CUDA graphs. A decoding step is hundreds of small kernels, whose launch time exceeds their run time."""

import gc
from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor

from sumlab.ops.attention import PACKED_ATTENTION, AttentionKernel
from sumlab.ops.packing import Packing
from sumlab.ops.routes import FastRoute, check_close, create_check_inputs


class CudaGraphPool:
    """Captures graphs into one memory pool. Replaying a graph invalidates the outputs of the pool's other graphs.

    `torch.cuda.graph` synchronizes the device and empties the allocator's cache at every capture. This class does
    neither, and reuses the pool's memory, so a capture costs about two eager calls.
    """

    def __init__(self) -> None:
        self.latest_graphs: dict[torch.device, torch.cuda.CUDAGraph] = {}  # a pool is freed with its last graph

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """A copy starts empty, because graphs cannot be copied or pickled."""
        return type(self), ()

    def capture_graph(self, function: Callable[[], Tensor], device: torch.device) -> Callable[[], Tensor]:
        """Return a function that replays the kernels of `function` and returns its output tensor."""
        stream = _get_capture_stream(device)
        stream.wait_stream(torch.cuda.current_stream(device))
        with torch.cuda.device(device), torch.cuda.stream(stream):
            function()  # lazy library initialization cannot be captured
            try:
                graph, output = self._capture_kernels(function, device)
            except torch.OutOfMemoryError:  # the allocator cannot release cached blocks during a capture
                torch.cuda.empty_cache()
                graph, output = self._capture_kernels(function, device)
        torch.cuda.current_stream(device).wait_stream(stream)
        self.latest_graphs[device] = graph

        def replay_graph() -> Tensor:
            graph.replay()
            return output

        return replay_graph

    def _capture_kernels(
        self, function: Callable[[], Tensor], device: torch.device
    ) -> tuple[torch.cuda.CUDAGraph, Tensor]:
        graph, latest_graph = torch.cuda.CUDAGraph(), self.latest_graphs.get(device)
        # "thread_local" allows NCCL's watchdog thread to call CUDA during the capture.
        graph.capture_begin(pool=latest_graph.pool() if latest_graph else None, capture_error_mode="thread_local")
        is_gc_enabled = gc.isenabled()
        gc.disable()  # destroying an unreachable graph would invalidate the capture
        try:
            return graph, function()
        finally:
            if is_gc_enabled:
                gc.enable()
            graph.capture_end()


class CudaGraphRunner:
    """Captures `function(*inputs)` once, and replays it for new inputs of the same shapes.

    `function` must be idempotent and must not read tensor values on the host. Every other tensor that it uses must
    keep its address. Each call overwrites the previous output.
    """

    def __init__(self, pool: CudaGraphPool, function: Callable[..., Tensor], *inputs: Tensor) -> None:
        self.static_inputs = [tensor.clone(memory_format=torch.contiguous_format) for tensor in inputs]
        self.replay_graph = pool.capture_graph(lambda: function(*self.static_inputs), inputs[0].device)

    def __call__(self, *inputs: Tensor) -> Tensor:
        for static_input, tensor in zip(self.static_inputs, inputs, strict=True):
            static_input.copy_(tensor)
        return self.replay_graph()


@cache
def _get_capture_stream(device: torch.device) -> torch.cuda.Stream:
    """Return one stream per device, because cuBLAS retains a workspace for every stream."""
    return torch.cuda.Stream(device)


def _check_cuda_graphs(device: torch.device) -> None:
    """Capture a decoding step's kernels twice in one pool, and compare replays on new inputs with eager calls."""
    weight, *inputs = create_check_inputs(device, torch.float32, (64, 64), *[(6, 2, 64)] * 3)
    kernel, packing, pool = AttentionKernel(), Packing.from_lengths([3, 3], device), CudaGraphPool()
    use_packed = PACKED_ATTENTION.is_enabled(device)

    def run_step(rows: Tensor) -> Tensor:
        rows = rows @ weight / 8
        if use_packed:
            rows = rows.bfloat16()
            rows = kernel.attend_packed(rows, rows, rows, packing, packing, causal=False)
        padded = packing.pad(rows).transpose(1, 2)
        return kernel(padded, padded, padded, packing.mask[:, None, None])

    for rows in inputs[1:]:
        check_close(CudaGraphRunner(pool, run_step, inputs[0])(rows), run_step(rows), 0.01)


CUDA_GRAPHS = FastRoute(
    operation="decoding steps",
    name="CUDA graphs",
    fallback_name="eager kernel launches",
    is_supported=lambda device: device.type == "cuda",
    compare_with_fallback=_check_cuda_graphs,
)
