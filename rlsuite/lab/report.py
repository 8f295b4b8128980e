"""One self-contained HTML page, and CSV files, in which users' text stays text."""

import base64
import io
import math
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2

import rlsuite
from rlsuite.core.files import StrPath, replacing
from rlsuite.lab.markup import latex, markdown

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

    def table(self, rows: Iterable[Mapping[str, Any]], caption: str = "", name: str = "") -> None:
        """Add a table whose columns are the keys of the first row. `name` ends its files' names."""
        rows = list(rows)
        columns = list(rows[0]) if rows else []
        cells = [[cell_text(row.get(column)) for column in columns] for row in rows]
        self._blocks.append(
            {"kind": "table", "columns": columns, "rows": cells, "text": caption, "name": name}
        )

    def figures(self, captioned: Mapping[str, "Figure"]) -> None:
        """Add Matplotlib figures side by side, each under the key that is its caption."""
        images = []
        for caption, figure in captioned.items():
            output = io.BytesIO()
            _save(figure, output, "svg")
            images.append((caption, _data_uri("svg+xml", output.getvalue())))
        self._blocks.append({"kind": "figures", "images": images, "figures": dict(captioned)})

    def animations(self, captioned: Mapping[str, bytes]) -> None:
        """Add GIFs side by side, each under the key that is its caption."""
        images = [(caption, _data_uri("gif", content)) for caption, content in captioned.items()]
        self._blocks.append({"kind": "animations", "images": images})

    def _page(self) -> str:
        source = (Path(__file__).parent / "templates" / "report.html").read_text("utf-8")
        template: jinja2.Template = jinja2.Template(source, autoescape=True, trim_blocks=True)
        return template.render(
            title=self.title,
            subtitle=self.subtitle,
            blocks=self._blocks,
            version=rlsuite.__version__,
        )

    def write(self, path: StrPath) -> Path:
        """Write the page, and return its path."""
        with replacing(path) as temporary:
            temporary.write_text(self._page(), "utf-8")
        return Path(path)

    def _repr_html_(self) -> str:
        """Show the page in a notebook, in a frame that keeps its styles to itself."""
        page = escape(self._page())
        return f'<iframe sandbox srcdoc="{page}" style="width: 100%; height: 640px"></iframe>'

    def export(self, folder: StrPath) -> None:
        """Write the figures as PDF, and the tables as Markdown and LaTeX, in two subfolders."""
        section, names = "", Counter[str]()

        def target(kind: str, *parts: str) -> Path:
            stem = re.sub(r"[\W_]+", "-", " ".join(parts).lower()).strip("-")[:60] or kind
            names[kind + stem] += 1
            number = f"-{names[kind + stem]}" if names[kind + stem] > 1 else ""
            return Path(folder, kind, stem + number)

        for block in self._blocks:
            if block["kind"] == "section":
                section = block["text"]
            for caption, figure in block.get("figures", {}).items():
                name = target("figures", section, re.split("[:,]", caption)[0].removeprefix("The "))
                with replacing(name.with_suffix(".pdf")) as temporary:
                    _save(figure, temporary, "pdf")
            if block["kind"] == "table":
                name = target("tables", section[:30] if block["name"] else section, block["name"])
                for suffix, markup in (".md", markdown), (".tex", latex):
                    with replacing(name.with_suffix(suffix)) as temporary:
                        text = markup(block["columns"], block["rows"], block["text"])
                        temporary.write_text(text, "utf-8")


def _save(figure: "Figure", output: Any, kind: str) -> None:
    from matplotlib import rc_context

    undated = {"Date": None} if kind == "svg" else {"CreationDate": None}
    # Journals ask for embedded TrueType fonts. A letter that the font lacks shows as a box.
    with rc_context({"pdf.fonttype": 42}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|constrained_layout not applied")
        figure.savefig(output, format=kind, metadata=undated)
    figure.set_layout_engine("none")  # It is laid out now; a second format need not do it again.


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
