"""One self-contained HTML page, and CSV files, in which users' text stays text."""

import base64
import io
import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2

import rlsuite
from rlsuite.core.files import StrPath, replacing

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


def new_figure(width: float = 5.2, height: float = 3.3) -> "Figure":
    """Return a figure that needs no display. Two of the default size fit side by side."""
    from matplotlib.figure import Figure

    return Figure((width, height), layout="constrained")


def cell_text(value: Any) -> str:
    """Return a value as a table shows it."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "–"
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1e4 else f"{value + 0.0:.4g}"
    return str(value)


class Report:
    """A page built from the top down. All text is escaped."""

    def __init__(self, title: str, subtitle: str = "") -> None:
        self.title, self.subtitle = title, subtitle
        self._blocks: list[dict[str, Any]] = []

    def section(self, title: str, text: str = "") -> None:
        """Start a section."""
        self._blocks.append({"kind": "section", "text": title})
        if text:
            self.text(text)

    def text(self, text: str) -> None:
        """Add a paragraph."""
        self._blocks.append({"kind": "text", "text": text})

    def details(self, summary: str, text: str) -> None:
        """Add preformatted text that is folded away."""
        self._blocks.append({"kind": "details", "summary": summary, "text": text})

    def table(self, rows: Iterable[Mapping[str, Any]], caption: str = "") -> None:
        """Add a table whose columns are the keys of the first row."""
        rows = list(rows)
        columns = list(rows[0]) if rows else []
        cells = [[cell_text(row.get(column)) for column in columns] for row in rows]
        self._blocks.append({"kind": "table", "columns": columns, "rows": cells, "text": caption})

    def figures(self, captioned: Mapping[str, "Figure"]) -> None:
        """Add Matplotlib figures side by side, each under the key that is its caption."""
        images = []
        for caption, figure in captioned.items():
            output = io.BytesIO()
            figure.savefig(output, format="svg", metadata={"Date": None})
            images.append((caption, _data_uri("svg+xml", output.getvalue())))
        self._blocks.append({"kind": "figures", "images": images})

    def animations(self, captioned: Mapping[str, bytes]) -> None:
        """Add GIFs side by side, each under the key that is its caption."""
        images = [(caption, _data_uri("gif", content)) for caption, content in captioned.items()]
        self._blocks.append({"kind": "animations", "images": images})

    def write(self, path: StrPath) -> Path:
        """Write the page, and return its path."""
        source = (Path(__file__).parent / "templates" / "report.html").read_text("utf-8")
        page = jinja2.Template(source, autoescape=True, trim_blocks=True).render(
            title=self.title,
            subtitle=self.subtitle,
            blocks=self._blocks,
            version=rlsuite.__version__,
        )
        with replacing(path) as temporary:
            temporary.write_text(page, "utf-8")
        return Path(path)


def write_csv(table: "pd.DataFrame", path: StrPath) -> None:
    """Write a table. Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def inert(value: Any) -> Any:
        is_formula = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
        return f"'{value}" if is_formula else value

    safe = table.copy()
    for column in safe.select_dtypes(exclude=["number", "bool", "datetime", "datetimetz"]):
        safe[column] = safe[column].map(inert)
    with replacing(path) as temporary:
        safe.rename(columns=inert).to_csv(temporary, index=False)


def _data_uri(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
