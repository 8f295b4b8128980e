"""Writes the API reference from the docstrings, and the lazy names for type checkers."""

import inspect
import re
import textwrap
from functools import cached_property
from operator import attrgetter
from pathlib import Path

import rlsuite
from rlsuite.families import AGENT_NAMES, EXPORTS, FAMILIES, resolve

ROOT = Path(__file__).resolve().parent.parent
NOTICE = "`make docs` writes this file. Edit the source, not the file."
MANUAL = "".join(path.read_text("utf-8") for path in (ROOT / "docs").glob("*.md"))
SECTION = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.M)
ENTRY = re.compile(r"^(\S.*?)(?: : (.*))?\n((?:(?: +.*)?\n)*)", re.M)
FIELD = re.compile(r"((?:^    #:.*\n)+)    ([a-z]\w*):", re.M)
LISTS = "Parameters", "Attributes", "Returns", "Yields", "Raises"


def markdown(docstring):
    """Return a NumPy-style docstring as Markdown."""
    text, *rest = SECTION.split(docstring.replace("``", "`") + "\n")
    parts = [text.strip()]
    for title, body in zip(rest[::2], rest[1::2], strict=True):
        if title in LISTS:
            body = "\n".join(
                f"- `{name}`"
                + (f" ({kind})" if kind else "")
                + (f": {' '.join(meaning.split())}" if meaning.strip() else "")
                for name, kind, meaning in ENTRY.findall(body)
            )
        parts += [f"**{title}**", body.strip()]
    return "\n\n".join(parts)


class Unprintable:
    def __repr__(self):
        return "..."


def signature(name, function):
    def bare(parameter):
        default = parameter.default
        if default is not parameter.empty and re.search(r"<|\n", repr(default)):
            default = Unprintable()
        return parameter.replace(annotation=parameter.empty, default=default)

    if inspect.isclass(function) and not issubclass(function, tuple):
        function = function.__init__
    parameters = inspect.signature(function).parameters.values()
    return f"{name}{inspect.Signature([bare(p) for p in parameters if p.name != 'self'])}"


def members(cls):
    """Yield the owner, call and summary of each property, and of each method in the manual."""
    for name, member in inspect.getmembers_static(cls):
        owner = next(base for base in (*cls.__mro__, type) if name in vars(base))
        overrides = any(name in vars(base) for base in owner.__mro__[1:])
        if name[0] == "_" or overrides or not owner.__module__.startswith("rlsuite."):
            continue
        if isinstance(member, property | cached_property):
            yield owner, name, inspect.getdoc(member)
        elif callable(method := getattr(cls, name)) and re.search(rf"[`.]{name}\b", MANUAL):
            yield owner, signature(name, method), inspect.getdoc(method)


def entry(name, thing, shown, level="##"):
    """Return a name's section. `shown` says in which section each class's members stand."""
    parts = [f"{level} `{name}`"]
    if inspect.ismodule(thing):
        inner = (entry(f"{name}.{n}", getattr(thing, n), shown, "###") for n in thing.__all__)
        return "\n\n".join([*parts, markdown(inspect.getdoc(thing)), *inner])
    call = textwrap.wrap(signature(name, thing), 96, subsequent_indent="    ")
    parts += [textwrap.indent("\n".join(call), "    "), markdown(inspect.getdoc(thing))]
    lines, elsewhere = [], {}
    if inspect.isclass(thing):
        for comment, field in FIELD.findall(inspect.getsource(thing)):
            lines.append(f"- `{field}`: {' '.join(comment.replace('#:', '').split())}")
    for owner, call, doc in members(thing) if inspect.isclass(thing) else ():
        if shown.setdefault(owner, name) != name:
            elsewhere[f"`{shown[owner]}`"] = None
        elif doc:
            lines.append(f"- `{call}`: {doc.splitlines()[0]}".replace("``", "`"))
    for base in "`Agent`", "`CompiledAgent`", "`CompiledEnv`":
        elsewhere.pop(base, None)
    if elsewhere:
        lines.append(f"- Those that it shares with {', '.join(elsewhere)}.")
    return "\n\n".join(parts + ["**Members**", "\n".join(lines)] * bool(lines))


def page(title, introduction, things, shown):
    index = " · ".join(f"[{name}](#{re.sub(r'[./]', '', name).lower()})" for name in things)
    entries = (entry(name, thing, shown) for name, thing in things.items())
    return "\n\n".join([f"<!-- {NOTICE} -->", f"# {title}", introduction, index, *entries]) + "\n"


def pages():
    from rlsuite.core import checks, contracts, jit, rng
    from rlsuite.core.env import CompiledEnv
    from rlsuite.core.history import History
    from rlsuite.core.online import CompiledAgent
    from rlsuite.core.pacing import Callback
    from rlsuite.envs import checkers
    from rlsuite.lab import checkers as checkers_lab
    from rlsuite.lab.evaluation import Score
    from rlsuite.lab.report import Report
    from rlsuite.lab.studies.results import Results

    top = {name: getattr(rlsuite, name) for name in sorted(EXPORTS, key=str.lower)}
    top |= {"Agent.learn": rlsuite.Agent.learn}
    top |= {cls.__name__: cls for cls in (Callback, History, Report, Results, Score)}
    bases = {"CompiledEnv": CompiledEnv, "CompiledAgent": CompiledAgent}
    agents = {name: attrgetter(name)(rlsuite.agents) for name in AGENT_NAMES}
    del agents["sb3"]
    envs = {env.id: resolve(env.entry_point) for family in FAMILIES for env in family.envs}
    envs["rlsuite/Checkers-v0"] = checkers.env.CheckersEnv
    board = {
        name: thing
        for module in (checkers, checkers_lab)
        for name in module.__all__
        if callable(thing := getattr(module, name))
    }
    shown = {cls: name for name, cls in bases.items()}
    for module, names in [
        (contracts, "Dynamics Kernels Transition"),
        (jit, "kernel"),
        (rng, "uniform below normal"),
        (checks, "number integer flag choice"),
    ]:
        bases |= {
            f"{module.__name__.rpartition('.')[2]}.{n}": getattr(module, n) for n in names.split()
        }
    return {
        "rlsuite": page("The package", "The names in `rlsuite`.", top, shown),
        "agents": page(
            "Agents",
            "The names in `rlsuite.agents`. Every agent also has the members of "
            "[`Agent`](rlsuite.md#agent).",
            agents,
            shown,
        ),
        "envs": page("Environments", "The options of `gymnasium.make`.", envs, shown),
        "checkers": page(
            "Checkers",
            "The names in `rlsuite.envs.checkers` and `rlsuite.lab.checkers`.",
            board,
            shown,
        ),
        "extending": page(
            "Compiled envs and agents",
            "The bases in `rlsuite.core.env` and `.online`, and other tools of `rlsuite.core`.",
            bases,
            shown,
        ),
    }


def stub(homes):
    names = sorted((home, name) for name, home in homes.items() if "." not in name)
    return f"# {NOTICE}\n" + "".join(
        f"from {home} import {name} as {name}\n" for home, name in names
    )


def files():
    """Return the text of each file, by its path."""
    stubs = {"rlsuite/_names.pyi": stub(EXPORTS), "agents/_names.pyi": stub(AGENT_NAMES)}
    found = {f"docs/api/{name}.md": text for name, text in pages().items()} | stubs
    return {ROOT / path: text for path, text in found.items()}


if __name__ == "__main__":
    for path, text in files().items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, "utf-8")
