import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from rlsuite.cli.shared import parse_options
from rlsuite.families import AGENTS
from rlsuite.lab.loading import agent_class

GRID = "rlsuite/Grid-v0"


def test_train_evaluate_and_train_on_without_the_map_file(command, tmp_path):
    (tmp_path / "map.txt").write_text("S..\n.#G\n")
    command(
        "train", "QLearning", GRID, "-e", "layout=map.txt", "-e", "step_cost=1", "--steps", 2000
    )
    (tmp_path / "map.txt").unlink()
    output = command("evaluate", "QLearning.zip", "--record", "walk.gif")
    assert "mean return -1 (exact), optimum -1, regret 0" in output
    assert (tmp_path / "walk.gif").read_bytes().startswith(b"GIF")
    assert "2,500 steps. Saved QLearning-2.zip" in command("train", "QLearning.zip", "--steps", 500)


def test_a_users_agent_is_trained_and_watched(command, tmp_path):
    shutil.copy(Path(__file__).parent.parent / "own_agent.py", tmp_path)
    assert "return -13 " in command(
        "train", "own_agent.py:MyQ", GRID, "-e", "layout=cliff", "--steps", 9000
    )
    command("watch", "MyQ.zip", "--class", "own_agent.py:MyQ", "--episodes", 1, "--speed", 500)


def test_list_names_every_agent(command):
    assert set(AGENTS) <= set(command("list").split())


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["train", "qlerning", GRID], "Did you mean 'QLearning'"),
        (["train", "QLearning", GRID, "-a", "gama=1"], "Did you mean 'gamma'"),
        (["solve", GRID, "-e", "layout=S..\nG"], "Line 2 of the map has 1 cells"),
        (["evaluate", __file__], "is damaged"),
    ],
)
def test_bad_input_gets_a_message(command, args, message):
    assert message in command(*args, fails=True)


def test_ctrl_c_saves_what_was_learned(tmp_path):
    (tmp_path / "loud.py").write_text(
        "import rlsuite\n"
        "class Loud(rlsuite.Agent):\n"
        "    def act(self, observation): return 0\n"
        "    def begin(self): print('episode', flush=True)\n"
    )
    train = [sys.executable, "-m", "rlsuite", "train", "loud.py:Loud", GRID, "--steps", "999999999"]
    with subprocess.Popen(
        train,
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdout.readline(), process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert "Saved Loud.zip" in process.stdout.read()
    assert process.returncode == 130
    loud = agent_class("loud.py:Loud", tmp_path)
    assert loud.load(tmp_path / "Loud.zip").num_timesteps >= 1000


def test_options_are_read_as_people_type_them():
    typed = ["slip=.2", "step-cost=1e-2", "wind=[0, 1]", "strict=True", "layout=S..G"]
    expected = {"slip": 0.2, "step_cost": 0.01, "wind": [0, 1], "strict": True, "layout": "S..G"}
    assert parse_options(typed) == expected


def test_an_id_that_a_file_registers_keeps_its_time_limit(tmp_path):
    from rlsuite.lab.loading import make_env

    entry = "gymnasium.envs.toy_text:FrozenLakeEnv"
    code = f"import gymnasium\ngymnasium.register('Pond-v0', {entry!r}, max_episode_steps=7)"
    (tmp_path / "pond.py").write_text(code)
    assert make_env("pond.py:Pond-v0", {}, tmp_path).spec.max_episode_steps == 7
