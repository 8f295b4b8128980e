import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
os.environ.setdefault("RLSUITE_CACHE", str(Path(__file__).parent.parent / "build" / "cache"))
os.environ.setdefault("MPLBACKEND", "Agg")
os.environ.setdefault("OMP_NUM_THREADS", "1")  # The tests already run side by side.
# A job started in the background ignores Ctrl-C, and the tests that press it would never end.
signal.signal(signal.SIGINT, signal.default_int_handler)
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real exports and games, which are not part of the project."""
    if not os.environ.get("RLSUITE_TEST_DATA"):
        pytest.skip("RLSUITE_TEST_DATA is not set")
    return Path(os.environ["RLSUITE_TEST_DATA"])


@pytest.fixture
def command(tmp_path):
    """Run the rlsuite command in `tmp_path`, and check that it shows no traceback."""

    def run(*args, fails=False):
        done = subprocess.run(
            [sys.executable, "-m", "rlsuite", *map(str, args)],
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert (done.returncode != 0) == fails, done.stderr
        return done.stderr if fails else done.stdout

    return run
