"""The result of `evaluate`, with its JSON and text forms."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Self

from sumlab.metrics.registry import list_columns

_PLUGIN_DIGITS = 4


@dataclass(frozen=True)
class Evaluation:
    """Corpus scores with 95% confidence intervals. `baseline` and `p_values` are empty without a baseline."""

    metrics: dict[str, float]
    intervals: dict[str, tuple[float, float]]
    signature: str
    count: int
    empty: int
    empty_references: int
    examples: dict[str, list[float]] = field(repr=False)
    baseline: dict[str, float] = field(default_factory=dict)
    p_values: dict[str, float] = field(default_factory=dict)
    identical_to_baseline: int = 0
    """The number of predictions that equal the baseline's, ignoring whitespace."""
    label: str | None = None
    """What produced the predictions, if they are a run's baseline."""
    baseline_label: str | None = None

    @classmethod
    def from_json(cls, summary: Mapping[str, Any], examples: Mapping[str, list[float | None]]) -> Self:
        """Invert `to_json` and `examples_to_json`. Unknown keys in `summary` are ignored."""
        values = {item.name: summary[item.name] for item in fields(cls) if item.name in summary}
        values["intervals"] = {name: tuple(interval) for name, interval in summary["intervals"].items()}
        values["examples"] = {
            name: [math.nan if value is None else value for value in column] for name, column in examples.items()
        }
        return cls(**values)

    def to_json(self) -> dict[str, Any]:
        """Return all fields except `examples`."""
        comparison = {
            "baseline": self.baseline,
            "p_values": self.p_values,
            "identical_to_baseline": self.identical_to_baseline,
        }
        labels = {"label": self.label, "baseline_label": self.baseline_label}
        return {
            "metrics": self.metrics,
            "intervals": {name: list(interval) for name, interval in self.intervals.items()},
            **(comparison if self.baseline else {}),
            **{key: label for key, label in labels.items() if label},
            "count": self.count,
            "empty": self.empty,
            "empty_references": self.empty_references,
            "signature": self.signature,
        }

    def examples_to_json(self) -> dict[str, list[float | None]]:
        """Return `examples` with None for NaN, which JSON cannot represent."""
        return {
            name: [None if math.isnan(value) else value for value in column] for name, column in self.examples.items()
        }

    def __str__(self) -> str:
        header = ["metric", self.label or "score", "95% interval"]
        header += [self.baseline_label or "baseline", "difference", "p"] if self.baseline else []
        # Formatting a stored result must not import plug-ins, so only built-in columns are looked up.
        digits = {name: max(2, resolved.column.digits) for name, resolved in list_columns().items()}
        rows = [header, *(self._format_row(name, digits.get(name, _PLUGIN_DIGITS)) for name in self.metrics)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = [
            "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:], strict=True)]) for name, *cells in rows
        ]
        counts = {"examples": self.count, "empty predictions": self.empty, "empty references": self.empty_references}
        counts["identical to the baseline"] = self.identical_to_baseline
        lines += ["", ", ".join(f"{label}: {count:,}" for label, count in counts.items() if count)]
        nan_counts = {name: sum(map(math.isnan, values)) for name, values in self.examples.items()}
        lines += [
            f"{name} is undefined for {count:,} of the examples, which its mean excludes"
            for name, count in nan_counts.items()
            if count
        ]
        if self.identical_to_baseline == self.count:
            lines.append("All predictions are identical to the baseline's, so there is no difference to test.")
        return "\n".join([*lines, f"signature: {self.signature}"])

    def _format_row(self, name: str, digits: int) -> list[str]:
        score, (lower_bound, upper_bound) = self.metrics[name], self.intervals[name]
        row = [name, f"{score:.{digits}f}", f"[{lower_bound:.{digits}f}, {upper_bound:.{digits}f}]"]
        if self.baseline:
            baseline = self.baseline[name]
            row += [f"{baseline:.{digits}f}", f"{score - baseline:+.{digits}f}", f"{self.p_values[name]:.3f}"]
        return row
