"""What `sumlab.compare` and `sumlab.sweep` return."""

from dataclasses import dataclass

from sumlab.base.errors import UserError, suggest_name
from sumlab.report.formats import FORMATS
from sumlab.report.results import ResultTable


@dataclass(frozen=True)
class ExperimentResult:
    table: ResultTable

    def format(self, name: str = "text") -> str:
        """The table as `text`, `markdown`, `latex` or `csv`."""
        if name not in FORMATS:
            raise UserError(f"unknown format {name!r}; {suggest_name(name, FORMATS)}")
        _, format_table = FORMATS[name]
        return format_table(self.table)

    def __str__(self) -> str:
        return self.format()
