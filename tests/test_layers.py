"""Imports run one way: cli, lab, agents, envs, core."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
LAYERS = ["core", "envs", "agents", "lab", "cli"]
#: The agents of one domain, which may import that domain's rules.
DOMAINS = {"checkers", "home", "load"}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_only_from_below(layer):
    folder = ROOT / layer if layer in ("envs", "agents") else ROOT / "rlsuite" / layer
    for path in folder.rglob("*.py"):
        for top, *rest in imports(path):
            assert top not in ("envs", "agents"), path
            if top == "rlsuite" and rest and rest[0] in LAYERS:
                assert LAYERS.index(rest[0]) <= LAYERS.index(layer), (path, rest)
                if (layer, rest[0]) == ("agents", "envs"):
                    assert rest[1] in DOMAINS, (path, rest)
                    assert rest[1] == path.relative_to(folder).parts[0], (path, rest)


def test_importing_and_help_load_nothing_heavy():
    code = "import sys, rlsuite.cli; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    heavy = {"numba", "scipy", "pandas", "matplotlib", "pygame", "sklearn", "torch"}
    assert not heavy & set(loaded.stdout.split())
