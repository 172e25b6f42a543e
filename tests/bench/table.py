"""Results as a Markdown table."""

from dataclasses import dataclass, field
from statistics import median


def spread(values: list[float]) -> str:
    return f"{median(values):.2f} ({min(values):.2f}-{max(values):.2f})"


@dataclass
class Table:
    title: str
    columns: list[str]
    rows: list[list[str]] = field(default_factory=list)

    def add(self, *cells: object) -> None:
        self.rows.append([str(cell) for cell in cells])

    def __str__(self) -> str:
        widths = [max(map(len, cells)) for cells in zip(self.columns, *self.rows, strict=True)]
        rows = [self.columns, ["-" * width for width in widths], *self.rows]
        lines = ("| " + " | ".join(map(str.ljust, row, widths)) + " |\n" for row in rows)
        return f"{self.title}\n\n{''.join(lines)}"
