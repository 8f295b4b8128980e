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
    "†": r"$\dagger$",
}
_MINUS = re.compile(r"(?<![\w-])-(?=\d)")


def html(columns: list[str], rows: list[list[str]]) -> str:
    """Return a table for a notebook, where MathJax must leave dollar signs alone."""

    def line(tag: str, cells: list[str]) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"

    return (
        '<table class="tex2jax_ignore mathjax_ignore">'
        f"<thead>{line('th', columns)}</thead>"
        f"<tbody>{''.join(line('td', row) for row in rows)}</tbody></table>"
    )


def markdown(columns: list[str], rows: list[list[str]], note: str = "") -> str:
    """Return a table in GitHub's Markdown, with a note under it."""

    def escaped(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", " ".join(text.split()))

    def line(cells: list[str]) -> str:
        return f"| {' | '.join(map(escaped, cells))} |\n"

    head = line(columns) + "|---" + "|--:" * (len(columns) - 1) + "|\n"
    return head + "".join(map(line, rows)) + (note and f"\n{escaped(note)}\n")


def latex(columns: list[str], rows: list[list[str]], note: str = "") -> str:
    """Return a `tabular` environment that needs no package, with a note under it."""

    def escaped(text: str) -> str:
        return _MINUS.sub("$-$", " ".join(text.split()).translate(str.maketrans(_LATEX)))

    def line(cells: list[str]) -> str:
        return " & ".join(map(escaped, cells)) + " \\\\\n"

    rule = "\\hline\n"
    body = rule + line(columns) + rule + "".join(map(line, rows)) + rule
    table = f"\\begin{{tabular}}{{l{'r' * (len(columns) - 1)}}}\n{body}\\end{{tabular}}\n"
    return table + (note and f"\\par\\smallskip{{\\footnotesize {escaped(note)}\\par}}\n")
