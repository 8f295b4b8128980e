"""Tables as HTML, Markdown and LaTeX, in which text stays text."""

import re
from html import escape

_LATEX = {symbol: f"\\{symbol}" for symbol in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "±": r"$\pm$",
    "–": "--",
}


def html(columns: list[str], rows: list[list[str]]) -> str:
    """Return a table for a notebook, where MathJax must leave dollar signs alone."""

    def line(tag: str, cells: list[str]) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"

    return (
        '<table class="tex2jax_ignore mathjax_ignore">'
        f"<thead>{line('th', columns)}</thead>"
        f"<tbody>{''.join(line('td', row) for row in rows)}</tbody></table>"
    )


def markdown(columns: list[str], rows: list[list[str]]) -> str:
    """Return a table in GitHub's Markdown."""

    def line(cells: list[str]) -> str:
        escaped = (
            re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", " ".join(cell.split())) for cell in cells
        )
        return f"| {' | '.join(escaped)} |\n"

    return line(columns) + "|---" + "|--:" * (len(columns) - 1) + "|\n" + "".join(map(line, rows))


def latex(columns: list[str], rows: list[list[str]]) -> str:
    """Return a `tabular` environment that needs no package."""

    def line(cells: list[str]) -> str:
        escaped = (" ".join(cell.split()).translate(str.maketrans(_LATEX)) for cell in cells)
        return " & ".join(escaped) + " \\\\\n"

    rule = "\\hline\n"
    body = rule + line(columns) + rule + "".join(map(line, rows)) + rule
    return f"\\begin{{tabular}}{{l{'r' * (len(columns) - 1)}}}\n{body}\\end{{tabular}}\n"
