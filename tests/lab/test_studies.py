import contextlib
import os
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import gymnasium as gym
import pandas as pd
import pytest

import rlsuite
from rlsuite.agents import QLearning
from rlsuite.core.archive import read_archive
from rlsuite.lab.report import Report
from rlsuite.lab.studies import figures
from rlsuite.lab.studies.keys import pair_key
from rlsuite.lab.studies.pairs import expand
from rlsuite.lab.studies.pool import Pool
from rlsuite.lab.studies.runs import Result
from rlsuite.lab.studies.spec import read_study
from rlsuite.lab.studies.store import Store
from rlsuite.lab.studies.workers import Block, InThread

GRID = {"id": "rlsuite/Grid-v0", "layout": "russell_norvig", "max_episode_steps": 50}
SMALL = {"seeds": 3, "steps": 300, "envs": {"grid": GRID}, "agents": {"QLearning": {}}}
AGENTS = """
import os, signal, time
import gymnasium as gym
import rlsuite

PAUSE = 0.15

class Walker(rlsuite.Agent):
    def act(self, observation):
        return int(self.rng.integers(4))

class Slow(Walker):
    def begin(self):
        if self.num_timesteps == 0:
            time.sleep(PAUSE)

class Faulty(Walker):
    def begin(self):
        print("noise on standard output")
        if self.seed == 1:
            raise RuntimeError("no luck")
        if self.seed == 2:
            time.sleep(600)
        if self.seed == 3:
            os.kill(os.getpid(), signal.SIGKILL)

class Bonus(gym.RewardWrapper):
    def reward(self, reward):
        return reward + 1
"""
STUDY = """
seeds = 24
steps = 200
evaluation_episodes = 3
[envs.own]
id = "rlsuite/Grid-v0"
layout = "map.txt"
max_episode_steps = 30
[agents.slow]
class = "mine.py:Slow"
[agents.QLearning]
"""


def furnished(folder):
    for name, text in {"mine.py": AGENTS, "study.toml": STUDY, "map.txt": "S..\n.#G\n"}.items():
        (folder / name).write_text(text)
    return folder


@pytest.fixture
def folder(tmp_path):
    return furnished(tmp_path)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    """The results.csv of STUDY, run in one go."""
    folder = furnished(tmp_path_factory.mktemp("unbroken"))
    rlsuite.benchmark(folder / "study.toml", out=folder, jobs=1)
    return (folder / "results.csv").read_text()


@pytest.fixture
def no_report(monkeypatch):
    """Drawing the report takes longer than a small study."""
    monkeypatch.setattr("rlsuite.lab.studies.pages.study_report", lambda _: Report(""))


def stored(folder):
    with (
        contextlib.suppress(sqlite3.Error),
        contextlib.closing(sqlite3.connect(f"file:{folder}/runs.sqlite?mode=ro", uri=True)) as db,
    ):
        return db.execute("SELECT count(*) FROM runs").fetchone()[0]
    return 0


def bench(folder, *options, **popen):
    command = [sys.executable, "-m", "rlsuite", "bench", "study.toml", *options]
    return subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, **popen)


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_row_is_what_training_by_hand_gives_for_any_number_of_jobs():
    one, two = (rlsuite.benchmark(SMALL, jobs=jobs).drop(columns="seconds") for jobs in (1, 2))
    assert one.equals(two)
    agent = QLearning(gym.make(**GRID), seed=2).learn(300)
    score, row = rlsuite.evaluate(agent), one.iloc[2]
    assert [row.mean_return, row.optimum, row.regret] == [score.mean, score.optimum, score.regret]
    assert row.cumulative_regret == pytest.approx((score.optimum - agent.history.returns).sum())


def test_the_last_runs_are_shared_out_evenly(monkeypatch):
    sizes = []

    def run(self, block):
        sizes.append(len(block.seeds))
        return [Result(seed, {}) for seed in block.seeds]

    monkeypatch.setattr(InThread, "run", run)
    block = Block("key", expand(*read_study(SMALL))[0], list(range(300)), None)
    with Pool(2, threads=True) as pool:
        seeds = [result.seed for batch in pool.run([block]) for _, result in batch]
    assert sorted(seeds) == block.seeds
    assert 1 < max(sizes) <= 100
    assert sizes.count(1) >= 3


def test_scores_run_from_the_better_baseline_to_the_optimum():
    # On the cliff, standing still costs 100 and random play far more.
    cliff = GRID | {"layout": "cliff", "max_episode_steps": 100}
    agents = {"ValueIteration": {}, "RandomAgent": {}}
    runs = rlsuite.benchmark(SMALL | {"seeds": 1, "envs": {"cliff": cliff}, "agents": agents})
    assert runs.score.tolist() == pytest.approx([1, (runs.mean_return[1] + 100) / (-13 + 100)])


def test_scores_start_at_random_play_where_the_plan_is_a_constant_action():
    # Waiting is best in the forest, except at an episode's last steps.
    env = {"id": "rlsuite/FiniteMDP-v0", "mdp": "forest"}
    agents = {"ValueIteration": {}, "RandomAgent": {}}
    runs = rlsuite.benchmark(SMALL | {"seeds": 1, "envs": {"forest": env}, "agents": agents})
    assert runs.regret[0] > 0
    assert runs.score.tolist() == pytest.approx([1, 0], abs=1e-3)


def test_sweeps_skipped_pairs_timed_budgets_and_envs_without_a_reference():
    study = SMALL | {
        "evaluations": 2,
        "envs": {"grid": GRID, "pole": {"id": "CartPole-v1", "budget": {"seconds": 0.05}}},
        "agents": {"QLearning": {"sweep": {"epsilon": [0.1, 0.5]}}, "RandomAgent": {}},
    }
    results = rlsuite.benchmark(study, full=True, jobs=1)
    assert results.skipped.agent.tolist() == ["QLearning (epsilon=0.1)", "QLearning (epsilon=0.5)"]
    assert "countable observations" in results.skipped.reason[0]
    pole = results.runs[results.runs.env == "pole"]
    assert pole[["optimum", "score"]].isna().all(axis=None)
    assert (pole.mean_return > 10).all()
    assert (pole.seconds >= 0.05).all()
    assert results.summary.envs.tolist() == [1, 1, 1]
    assert set(results.curves[results.curves.env == "grid"].steps) == {150, 300}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sedes": 3}, "Did you mean 'seeds'"),
        ({"steps": None}, "needs a budget"),
        ({"seeds": 10**9}, "seeds: their number must be a whole number from 1 to 10,000,000"),
        (
            {"agents": {"q": {"class": "QLearning", "gama": 1}}},
            r"\[agents.q\].*Did you mean 'gamma'",
        ),
        ({"agents": {"QLearning": {"gamma": 2}, "Sarsa": {}}}, r"\[agents.QLearning\]: gamma must"),
        ({"agents": {"QLearning": {"envs": ["gird"]}}}, "Did you mean 'grid'"),
        ({"agents": {"QLearning": {"steps": 100}}}, "Write budget = { steps = 100 }"),
        ({"agents": {"DynaQ": {"planning_steps": [0, 5]}}}, r"sweep = { planning_steps = \[0, 5"),
        ({"agents": {"mine": {"class": "gone.py:MyQ"}}}, "no file"),
        ({"envs": {"grid": {"layout": "cliff"}}}, r"\[envs.grid\] needs an id"),
    ],
)
def test_a_mistake_is_named_before_anything_runs(change, message):
    with pytest.raises(ValueError, match=message):
        rlsuite.benchmark(SMALL | change)


def test_a_key_changes_with_exactly_what_a_pair_depends_on(folder):
    wrapped = '[envs.bonus]\nid = "FrozenLake-v1"\nwrappers = ["mine.py:Bonus"]\n'
    (folder / "study.toml").write_text(STUDY + wrapped)

    def keys():
        return {
            (p.env_name, p.entry): pair_key(p) for p in expand(*read_study(folder / "study.toml"))
        }

    def changed_by(file, old, new):
        before, text = keys(), (folder / file).read_text()
        assert old in text
        (folder / file).write_text(text.replace(old, new))
        return {"/".join(pair) for pair, key in keys().items() if key != before[pair]}

    slow = {"own/slow", "bonus/slow"}
    assert changed_by("study.toml", "seeds = 24", "seeds = 99\ntime_limit = 5") == set()
    assert changed_by("mine.py", "no luck", "bad luck") == set()
    assert changed_by("mine.py", "PAUSE = 0.15", "# Shorter.\nPAUSE = 0.1") == slow
    assert changed_by("mine.py", "integers(4)", "integers(3)") == slow
    assert changed_by("mine.py", "reward + 1", "reward + 2") == {"bonus/slow", "bonus/QLearning"}
    assert changed_by("map.txt", "#", ".") == {"own/slow", "own/QLearning"}
    assert len(changed_by("study.toml", "steps = 200", "steps = 201")) == 4
    (folder / "helper.py").write_text("LIMIT = 1")
    assert changed_by("mine.py", "time.sleep(PAUSE)", "import helper") == slow
    assert changed_by("helper.py", "1", "2") == slow


def test_more_seeds_and_agents_run_only_what_is_new(tmp_path, no_report):
    first = rlsuite.benchmark(SMALL, out=tmp_path)
    more = SMALL | {"seeds": 4, "agents": {"renamed": {"class": "QLearning"}, "RandomAgent": {}}}
    second = rlsuite.benchmark(more, out=tmp_path)
    assert second.seconds[:3].equals(first.seconds)  # A repeated run would take another time.
    assert stored(tmp_path) == 8 + 1  # The last is the env's baselines.


def test_a_folder_from_an_earlier_version_opens_and_resumes(tmp_path, monkeypatch, caplog):
    """Later versions must pass this with the fixture as it is."""
    shutil.copytree(Path(__file__).parent.parent / "fixtures" / "study-0.1.0", tmp_path / "old")
    monkeypatch.chdir(tmp_path / "old")
    monkeypatch.setattr(rlsuite, "__version__", "99.0")
    before, timings = pd.read_csv("results.csv"), pd.read_csv("timings.csv")
    study = tomllib.loads(Path("study.toml").read_text())

    runs = rlsuite.benchmark(study | {"seeds": 3}, out=".", any_version=True)
    after = pd.read_csv("results.csv").query("seed < 2").reset_index(drop=True)
    pd.testing.assert_frame_equal(after[before.columns], before)
    assert runs.query("seed < 2").seconds.tolist() == pytest.approx(timings.seconds.tolist())
    assert stored(".") == 3 + 1  # Only the third seed was run.
    page = Path("report.html").read_text("utf-8")
    assert "rlsuite 0.1.0 made 2 of the runs" in page
    assert "data:image/gif" in page

    monkeypatch.setattr("rlsuite.lab.benchmarking.write_results", lambda *_: None)
    again = rlsuite.benchmark(study, out=".")
    assert "made by rlsuite 0.1.0" in caplog.text
    assert not again.seconds.isin(runs.seconds).any()
    assert stored(".") == 4 + 3  # The old runs and baselines are still there.


def test_runs_that_raise_hang_or_die_are_recorded_and_the_others_go_on(folder, command):
    study = STUDY.replace("Slow", "Faulty").replace("seeds = 24", "seeds = 5\ntime_limit = 15")
    (folder / "study.toml").write_text(study)
    assert "3 of 10 runs failed" in command("bench", "study.toml", fails=True)
    runs = pd.read_csv(folder / "results" / "results.csv")
    assert runs.mean_return.isna().tolist() == [False, True, True, True] + [False] * 6
    page = (folder / "results" / "report.html").read_text("utf-8")
    for seed, cause in enumerate(
        ["RuntimeError: no luck (mine.py", "time limit of 15 s", "SIGKILL"], 1
    ):
        assert cause in runs.error[seed]
        assert cause in page


def test_a_killed_study_resumes_even_from_two_commands_at_once(folder, unbroken):
    with bench(folder, "--jobs", "1") as process:
        wait_for(lambda: stored(folder / "results") >= 3)
        process.kill()
    assert stored(folder / "results") < 48
    both = [bench(folder, "--jobs", "1") for _ in range(2)]
    assert [process.wait() for process in both] == [0, 0]
    assert (folder / "results" / "results.csv").read_text() == unbroken


def test_a_full_disk_loses_no_stored_run(tmp_path):
    def run(seed, size):
        return [("key", Result(seed, {"mean_return": 1.0}, animation=os.urandom(size)))]

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with Store(tmp_path) as store:
        store.add(run(0, 10))
        resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, limits[1]))
        try:
            with pytest.raises(OSError, match="same command"):
                store.add(run(1, 10) + run(2, 2 * 10**6))
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    with Store(tmp_path) as store:
        assert list(store.read("key")) == [0]
        store.add(run(1, 10))
        assert list(store.read("key")) == [0, 1]


def test_a_cluster_that_loses_a_worker_gives_the_same_results(folder, unbroken, tmp_path_factory):
    elsewhere = tmp_path_factory.mktemp("cluster")

    def dask(*args):
        command = [sys.executable, "-m", "dask", *args, "--host", "127.0.0.1", "--no-dashboard"]
        command += ["--dashboard-address", "127.0.0.1:0", "--scheduler-file", "scheduler.json"]
        return subprocess.Popen(command, cwd=elsewhere, stderr=subprocess.DEVNULL)

    processes = [dask("scheduler", "--port", "0")]
    try:
        wait_for(lambda: "}" in "".join(p.read_text() for p in elsewhere.glob("scheduler.json")))
        address = pd.read_json(elsewhere / "scheduler.json", typ="series").address
        processes += [dask("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
        processes.append(caller := bench(folder, "--scheduler", address))
        wait_for(lambda: stored(folder / "results") >= 1)
        (folder / "mine.py").unlink()  # The workers have copies of their own.
        processes[1].send_signal(signal.SIGKILL)
        assert stored(folder / "results") < 48
        assert caller.wait(300) == 0
    finally:
        for process in processes:
            process.kill()
            process.wait()
    assert (folder / "results" / "results.csv").read_text() == unbroken


def test_tuning_finds_the_setting_that_learns_and_writes_a_study(tmp_path, no_report):
    tunable = {
        "step_size": 0.0,
        "tune": {"step_size": [0.0, 0.2], "epsilon": {"low": 0.2, "high": 0.5}},
    }
    study = SMALL | {"steps": 2000, "agents": {"QLearning": tunable}}
    runs = rlsuite.tune(study, out=tmp_path, trials=6, tuning_seeds=2)
    means = runs.groupby("agent").score.mean()
    assert means["QLearning (tuned)"] > max(0.5, means["QLearning"])
    assert set(runs.seed) == {0, 1, 2}
    options = tomllib.loads((tmp_path / "tuned.toml").read_text())["agents"]["QLearning"]
    assert options["step_size"] == 0.2
    again = rlsuite.benchmark(tmp_path / "tuned.toml")
    assert again.mean_return.tolist() == runs.mean_return[3:].tolist()


def test_a_killed_training_resumes_from_its_checkpoint(tmp_path, command):
    shutil.copy(Path(__file__).parent.parent / "own_agent.py", tmp_path)
    train = [
        "train",
        "own_agent.py:MyQ",
        GRID["id"],
        "--steps",
        "150000",
        "--checkpoint-every",
        "0.02",
    ]
    with subprocess.Popen([sys.executable, "-m", "rlsuite", *train], cwd=tmp_path) as process:
        wait_for(lambda: list(tmp_path.glob("MyQ.*.checkpoint.zip")))
        process.kill()
    assert "Resuming from step" in command(*train[:-2], "--out", "resumed.zip")
    assert "Resuming" not in command(*train[:-2], "--out", "whole.zip")
    resumed, whole = (read_archive(tmp_path / name) for name in ("resumed.zip", "whole.zip"))
    assert (resumed["history"]["log"] == whole["history"]["log"]).all()


def test_a_class_runs_as_in_memory_and_a_file_as_on_disk(tmp_path, monkeypatch, no_report):
    (tmp_path / "course.py").write_text("ACTION = 0")
    (tmp_path / "steady.py").write_text(
        "import rlsuite\nfrom course import ACTION\n"
        "class Steady(rlsuite.Agent):\n    def act(self, observation): return ACTION\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    import steady

    def final_returns():
        agents = {
            "memory": {"class": steady.Steady},
            "disk": {"class": f"{tmp_path}/steady.py:Steady"},
        }
        grid = {"id": GRID["id"], "layout": "SG", "step_cost": 0, "max_episode_steps": 5}
        study = {"seeds": 1, "steps": 5, "envs": {"grid": grid}, "agents": agents}
        return rlsuite.benchmark(study, out=tmp_path / "out", jobs=1).mean_return.tolist()

    steady.ACTION = 1
    assert final_returns() == [1, 0]
    steady.ACTION = 0
    (tmp_path / "course.py").write_text("ACTION = 1  # Right.")
    assert final_returns() == [0, 1]


def test_a_bandit_study_draws_regret_that_grows_to_the_total(tmp_path, no_report):
    arms = {"id": "rlsuite/Bandit-v0", "probs": [0.2, 0.8], "horizon": 300}
    envs = {"together": arms, "one by one": arms | {"wrappers": [gym.Wrapper]}}
    envs["moving"] = arms | {"switch_every": 100}
    study = {"seeds": 2, "steps": 500, "envs": envs, "agents": {"UCB1": {}}}
    results = rlsuite.benchmark(study, out=tmp_path, full=True, jobs=1)
    assert [pair.at_once > 1 for pair, _ in results.by_pair] == [True, False, False]
    (_, together), (_, one_by_one), _ = results.by_pair
    for first, second in zip(together, one_by_one, strict=True):
        assert first.train == pytest.approx(second.train)
        assert first.train[-1].tolist() == pytest.approx([500, first.row["cumulative_regret"]])
    assert together[0].animation.startswith(b"GIF")


def test_a_grid_whose_walls_change_is_measured_on_its_last_map_alone():
    short, long = "S.G\n...", "S#G\n..."
    fixed = GRID | {"layout": long}
    envs = {"changing": GRID | {"layout": short, "change_to": long, "change_step": 200}}
    study = SMALL | {"seeds": 1, "envs": envs | {"fixed": fixed}, "agents": {"RandomAgent": {}}}
    results = rlsuite.benchmark(study, full=True, jobs=1)
    assert results.runs.cumulative_regret.isna().tolist() == [True, False]
    assert results.runs.optimum.tolist() == pytest.approx([0.97, 0.97])
    assert results.runs.score.tolist() == pytest.approx([0, 0], abs=1e-9)
    drawn = figures.curves(results.by_pair[:1], results.agent_numbers)
    assert [caption.split()[1] for caption in drawn] == ["return"] * 3
    assert all(len(figure.axes[0].lines) == 1 for figure in drawn.values())


def test_short_runs_are_scored_ten_times_on_the_way_from_the_first_hundred_seeds():
    envs = {"grid": GRID, "arms": {"id": "rlsuite/Bandit-v0"}}
    agents = {"QLearning": {"envs": ["grid"]}, "UCB1": {"envs": ["arms"]}}
    study = SMALL | {"seeds": range(500, 602), "envs": envs, "agents": agents}
    curves = rlsuite.benchmark(study, full=True, jobs=1).curves
    for _, own in curves.groupby("env"):
        assert own.steps.tolist() == list(range(30, 301, 30)) * 100
        assert set(own.seed) == set(range(500, 600))


def test_what_a_first_call_of_learn_loads_is_off_the_clock(monkeypatch):
    stepper, loaded = QLearning.stepper, []

    def slow_at_first(self):
        until = time.thread_time() + 0.2
        while not loaded and time.thread_time() < until:
            pass
        loaded.append(True)
        return stepper(self)

    monkeypatch.setattr(QLearning, "stepper", slow_at_first)
    assert rlsuite.benchmark(SMALL, jobs=1).seconds.max() < 0.1


def test_an_id_that_a_neighbouring_file_registers_is_keyed_by_that_file(folder):
    source = (
        "import gymnasium as gym\nfrom rlsuite.envs.grid.env import GridEnv\n"
        "gym.register('own/Hall-v0', GridEnv, max_episode_steps=9, kwargs={'layout': 'S.G'})\n"
    )
    (folder / "hall.py").write_text(source)
    (path := folder / "study.toml").write_text(
        "seeds = 1\nsteps = 9\n[agents.RandomAgent]\n"
        '[envs.file]\nid = "hall.py:own/Hall-v0"\n[envs.module]\nid = "hall:own/Hall-v0"\n'
    )
    try:
        assert rlsuite.benchmark(path, jobs=1).optimum.tolist() == pytest.approx([0.99, 0.99])
    finally:
        gym.registry.pop("own/Hall-v0", None)
    before = set(map(pair_key, expand(*read_study(path))))
    (folder / "hall.py").write_text(source.replace("S.G", "S..G"))
    assert not before & set(map(pair_key, expand(*read_study(path))))


def test_a_failure_names_the_innermost_line_of_the_users_own_code(folder):
    (folder / "bad.py").write_text(
        "import rlsuite, statistics\nclass Bad(rlsuite.Agent):\n"
        "    def act(self, observation): return statistics.mean([])\n"
    )
    study = SMALL | {"agents": {"bad": {"class": f"{folder}/bad.py:Bad"}}}
    (result,) = InThread().run(Block("key", expand(*read_study(study))[0], [0], None))
    assert result.row["error"].endswith("(bad.py, line 3)")
