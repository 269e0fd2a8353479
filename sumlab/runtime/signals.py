"""Deferral of SIGINT and SIGTERM until a checkpoint is written."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

SIGNALS = (signal.SIGINT, signal.SIGTERM)


@contextmanager
def defer_interrupts() -> Iterator[threading.Event]:
    """Inside the block a signal only sets the event. KeyboardInterrupt follows when the block ends."""
    requested = threading.Event()
    signals = SIGNALS if threading.current_thread() is threading.main_thread() else ()
    previous_handlers = {number: signal.signal(number, lambda *_: requested.set()) for number in signals}
    try:
        yield requested
    finally:
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)
    if requested.is_set():
        raise KeyboardInterrupt
