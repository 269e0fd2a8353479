"""Process-wide settings for the command line. Importing the library changes none of them."""

import ctypes
import io
import logging
import os
import platform
import signal
import sys

M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4
MEMORY_ADVICE = (
    "out of memory. In training, set machine.checkpoint_activations=true, machine.candidate_chunk=4 or a lower"
    " machine.train_tokens; in search, a lower machine.search_tokens. The run resumes with them"
)


def is_main() -> bool:
    """Whether this is torchrun's first process, or the only one."""
    return os.environ.get("RANK", "0") == "0"


def configure_process() -> None:
    logger = logging.getLogger("sumlab")
    logger.handlers = [logging.StreamHandler()]
    logger.handlers[0].setFormatter(logging.Formatter("\r\x1b[K%(message)s" if sys.stderr.isatty() else "%(message)s"))
    logger.setLevel(logging.INFO if is_main() else logging.ERROR)
    logger.propagate = False
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "0" if sys.stderr.isatty() else "1")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    disable_malloc_trim()


def disable_malloc_trim() -> None:
    """By default glibc unmaps each freed large block, so every large CPU tensor causes page faults."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_MAX, 0)
        libc.mallopt(M_TRIM_THRESHOLD, 2**31 - 1)


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, MemoryError) or any(
        marker in str(error) for marker in ("out of memory", "allocate memory")
    )
