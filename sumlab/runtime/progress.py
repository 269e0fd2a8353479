"""Progress bars, on the main process's stderr."""

import sys
from typing import Any

from tqdm import tqdm

from sumlab.runtime import distributed


def create_progress_bar(label: str, total: int, unit: str, initial: int = 0) -> Any:
    interval_seconds = 0.5 if sys.stderr.isatty() else 30  # a log file needs few updates
    return tqdm(
        desc=label,
        total=total,
        initial=initial,
        unit=unit,
        leave=False,
        delay=interval_seconds,
        mininterval=interval_seconds,
        maxinterval=interval_seconds * 20,
        disable=not distributed.is_main(),
    )
