"""The disk cache never runs stale code. Each fault is provoked in a second process."""

import os
import subprocess
import sys

import numpy as np
import pytest

from rlsuite.core.jit import bind, jit, kernel

CALLEE = """
from typing import NamedTuple
import numpy as np
from rlsuite.core.jit import kernel

CONSTANT = 100
TABLE = np.array([1000, 2000])

class Pair(NamedTuple):
    first: int
    second: int

@kernel
def inner(x):
    return x + 10
"""
CALLER = """
from rlsuite import probe_callee
from rlsuite.probe_callee import TABLE, inner
from rlsuite.core.jit import jit

@jit
def total(pair, index):
    return inner(pair.first) + probe_callee.CONSTANT + TABLE[index]

@jit
def entry(array, index):
    return array[index]
"""
TOTAL = "print(total(Pair(first=1, second=2), 0))"


class Probe:
    """Two modules inside the rlsuite package, with a cache folder of their own."""

    def __init__(self, folder):
        self.folder, self.cache = folder, folder / "cache"
        (folder / "probe_callee.py").write_text(CALLEE)
        (folder / "probe_caller.py").write_text(CALLER)

    def start(self, code, **variables):
        setup = (
            f"import rlsuite, numpy as np; rlsuite.__path__.append({str(self.folder)!r})\n"
            "from rlsuite.probe_callee import *; from rlsuite.probe_caller import *\n"
        )
        variables = {"NUMBA_CACHE_DIR": str(self.cache), "NUMBA_BOUNDSCHECK": "0", **variables}
        return subprocess.Popen(
            [sys.executable, "-B", "-c", setup + code],
            env=os.environ | variables,
            stdout=subprocess.PIPE,
            text=True,
        )

    def run(self, code=TOTAL, **variables):
        return self.start(code, **variables).communicate()[0].strip()

    def edit(self, old, new):
        path = self.folder / "probe_callee.py"
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    def files(self):
        return {path: path.stat().st_mtime_ns for path in self.cache.rglob("*.nb?")}


@pytest.fixture
def probe(tmp_path):
    return Probe(tmp_path)


def test_a_second_process_reuses_the_cache_until_something_it_reaches_is_edited(probe):
    assert probe.run() == "1111"
    written = probe.files()
    assert written
    assert probe.run() == "1111"
    assert probe.files() == written
    for old, new, expected in [
        ("x + 10", "x + 20", "1121"),
        ("CONSTANT = 100", "CONSTANT = 300", "1321"),
        ("[1000,", "[4000,", "4321"),
        ("first: int\n    second: int", "second: int\n    first: int", "4321"),
    ]:
        probe.edit(old, new)
        assert probe.run() == expected, old
    probe.edit("Pair", "Couple")
    assert probe.run(TOTAL.replace("Pair", "Couple")) == "4321"


def test_processes_that_start_together_keep_their_signatures_apart(probe):
    calls = ["print(entry(np.array([7]), 0))", "print(entry(np.array([2.5]), 0))"]
    started = [probe.start(call) for call in calls]
    assert [process.communicate()[0].strip() for process in started] == ["7", "2.5"]
    assert len([path for path in probe.files() if path.suffix == ".nbi"]) == 2
    assert probe.run("\n".join(calls)).split() == ["7", "2.5"]


def test_bounds_checking_does_not_reuse_unchecked_code(probe):
    code = "try: print(entry(np.arange(9)[:2], 5))\nexcept IndexError: print('checked')"
    assert probe.run(code) == "5"
    assert probe.run(code, NUMBA_BOUNDSCHECK="1") == "checked"


@pytest.mark.parametrize("suffix", [".nbi", ".nbc"])
def test_a_truncated_cache_file_is_compiled_again(probe, suffix):
    probe.run()
    damaged = next(path for path in probe.files() if path.suffix == suffix)
    damaged.write_bytes(damaged.read_bytes()[:40])
    assert probe.run() == "1111"
    assert damaged.stat().st_size > 40


def test_nowhere_to_write_means_no_cache(probe):
    # Even root cannot make a folder below a file.
    for name in ("cache", "__pycache__", "home"):
        (probe.folder / name).touch()
    home = str(probe.folder / "home")
    assert probe.run(HOME=home, XDG_CACHE_HOME=home) == "1111"


def test_users_kernels_stay_out_of_the_cache(probe):
    code = (
        "from typing import NamedTuple\n"
        "class Mine(NamedTuple):\n    first: int\n"
        "print(total(Mine(1), 0), jit(lambda x: inner(x))(5))"
    )
    assert probe.run(code) == "1111 15"
    assert not probe.files()


def test_recursion_is_refused_when_compiling_and_leaves_nothing_to_crash_on(probe):
    probe.edit("return x + 10", "return 0 if x == 0 else inner(x - 1)")
    code = f"try: {TOTAL}\nexcept Exception: print('refused')"
    assert [probe.run(code), probe.run(code)] == ["refused", "refused"]
    assert not probe.files()


def test_a_bound_call_works_on_the_callers_arrays_and_keeps_them_alive():
    @kernel
    def accumulate(total, steps, scale):
        total[0] += steps[1, 0] * scale
        return total[0]

    total = np.zeros(1)
    call = bind(accumulate, total, np.array([[1.0], [2.0]]), 3)
    [np.ones((2, 1)) for _ in range(100)]  # These would reuse the memory of a freed array.
    assert [call(), call(), total[0]] == [6.0, 12.0, 12.0]
    assert jit(accumulate)(total, np.ones((2, 1), np.int32), 0.5) == 12.5
