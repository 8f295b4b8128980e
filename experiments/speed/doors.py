"""Every env, agent and command through each interface, on a small input and a large one.

    python experiments/speed/doors.py [envs] [agents] [commands] [--only NAME ...]

A large input is about ten times the usual one. Each row comes from a process of its own, whose
peak memory it gives. Times are CPU times unless a column says otherwise, and compiling counts only
in the cold commands. The whole takes about 15 minutes.
"""

import argparse
import functools
import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
import time
from operator import attrgetter
from pathlib import Path

import gymnasium as gym
import numpy as np
from doors_inputs import AGENT_INPUTS, ENV_INPUTS, command_inputs

import rlsuite
from rlsuite.families import AGENTS, FAMILIES

SIZES = "small", "large"
COPIES = 64


def once(work):
    began = time.process_time()
    result = work()
    return time.process_time() - began, result


def each(work, seconds=0.1):
    """Return the time of one call, after one to warm up."""
    work()
    calls, began = 0, time.process_time()
    while (spent := time.process_time() - began) < seconds:
        for _ in range(more := max(1, calls)):
            work()
        calls += more
    return spent / calls


def shown(seconds):
    for unit, size in ("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9):
        if seconds >= size or unit == "ns":
            return f"{float(f'{seconds / size:.2g}'):g} {unit}"


def print_row(*cells):
    print("|", " | ".join(shown(c) if isinstance(c, float) else str(c) for c in cells), "|")
    sys.stdout.flush()


def print_header(*cells):
    print()
    print_row(*cells)
    print("|---" * len(cells) + "|", flush=True)


def peak(usage=None):
    usage = usage or resource.getrusage(resource.RUSAGE_SELF)
    return f"{usage.ru_maxrss / 1024:.0f} MB"


def random_play(env, steps):
    """Return legal actions that can be played again from the same seed, and the observations."""
    (obs, info), actions, seen = env.reset(seed=0), [], []
    env.action_space.seed(0)
    for _ in range(steps):
        seen.append((obs, mask := info.get("action_mask")))
        actions.append(env.action_space.sample(mask))
        obs, _, terminated, truncated, info = env.step(actions[-1])
        if terminated or truncated:
            obs, info = env.reset()
    return actions, seen


def single_step(env, steps=1000):
    actions, _ = random_play(env, steps)

    def replay():
        env.reset(seed=0)
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    return each(replay) / steps


def batch_step(envs, restart, masks, steps=100):
    """Return the time of one copy's step, with legal actions."""
    space, rng, batches = envs.single_action_space, np.random.default_rng(0), []
    restart()
    for _ in range(steps):
        if isinstance(space, gym.spaces.Discrete):
            batches.append((rng.random((COPIES, space.n)) * masks()).argmax(axis=1))
        else:
            batches.append(np.array([space.sample() for _ in range(COPIES)]))
        envs.step(batches[-1])
    return (each(lambda: (restart(), all(map(envs.step, batches)))) - each(restart)) / (
        steps * COPIES
    )


def env_row(env_id, size):
    options = ENV_INPUTS[env_id][SIZES.index(size)]
    make = functools.partial(gym.make, env_id, render_mode="rgb_array", **options)
    env = make()
    making, _ = once(make)
    player = rlsuite.agents.RandomAgent(env, seed=0)
    fused = each(lambda: player.learn(5000, progress=False)) / 5000
    single, drawing = single_step(env), each(env.render)
    envs = gym.make_vec(env_id, COPIES, **options)
    vector = batch_step(envs, lambda: envs.reset(seed=0), lambda: envs.call("action_masks"))
    memory = peak()  # Before PyTorch is imported.
    theirs = rlsuite.make_vec_env(env_id, COPIES, **options)
    theirs.single_action_space = theirs.action_space
    deep = batch_step(
        theirs, lambda: (theirs.seed(0), theirs.reset()), lambda: theirs.env_method("action_masks")
    )
    print_row(
        env_id.removeprefix("rlsuite/"), size, making, fused, single, vector, deep, drawing, memory
    )


def agent_rows(name):
    cls = attrgetter(name)(rlsuite.agents)
    inputs = AGENT_INPUTS[name]
    for size, (env_id, options, steps) in zip(SIZES, inputs, strict=True):
        env = gym.make(env_id, **options)
        cls(env, seed=1).learn(inputs[0][2], progress=False)  # Compiles.
        building, agent = once(lambda env=env: cls(env, seed=0))
        learning, _ = once(functools.partial(agent.learn, steps, progress=False))
        observations, masks = zip(*random_play(env, 100)[1], strict=True)
        masks = None if masks[0] is None else np.array(masks)
        predict = functools.partial(agent.predict, deterministic=True)
        first = None if masks is None else masks[0]
        one = each(functools.partial(predict, observations[0], action_masks=first), 0.03)
        many = each(functools.partial(predict, np.array(observations), action_masks=masks), 0.03)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "agent.zip"
            saving = each(functools.partial(agent.save, path), 0.01)
            loading = each(functools.partial(rlsuite.load, path), 0.01)
            stored = f"{path.stat().st_size / 1024:,.0f} kB"
        step = learning / max(agent.num_timesteps, 1)
        times = building, learning, step, one, many / 100, saving, loading
        print_row(name, size, f"{agent.num_timesteps:,}", *times, stored, peak())


def command_rows(name):
    with tempfile.TemporaryDirectory() as folder:
        before, small, large = command_inputs(Path(folder))[name]
        quiet = {"SDL_VIDEODRIVER": "dummy", "SDL_AUDIODRIVER": "dummy"}
        caches = {"NUMBA_CACHE_DIR": f"{folder}/cache", "RLSUITE_CACHE": f"{folder}/cache"}

        def run(line, environment):
            began = time.perf_counter()
            child = subprocess.Popen(
                [sys.executable, "-m", "rlsuite", *line.replace("OUT", f"out{began:.0f}").split()],
                cwd=folder,
                env=os.environ | quiet | environment,
                stdout=subprocess.DEVNULL,
                stderr=(errors := tempfile.TemporaryFile()),  # noqa: SIM115
            )
            _, child.returncode, usage = os.wait4(child.pid, 0)
            errors.seek(0)
            assert child.returncode == 0, (line, errors.read())
            return time.perf_counter() - began, usage.ru_utime + usage.ru_stime, peak(usage)

        for line in before:
            run(line, {})
        for state, line in ("cold", small), ("warm", small), ("warm, large", large):
            if line:
                print_row(f"`{line}`", state, *run(line, caches))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["envs", "agents", "commands"])
    parser.add_argument("--only", nargs="+")
    given = parser.parse_args()

    def apart(work, names, *more):
        for name in names:
            for rest in more or [()]:
                if not given.only or name in given.only:
                    process = multiprocessing.Process(target=work, args=(name, *rest))
                    process.start()
                    process.join()
                    if process.exitcode:
                        print_row(name, "failed")

    if "envs" in given.parts:
        doors = "A fused step", "`gym.make`", "`make_vec`", "`VecEnv`", "A picture"
        print_header("Env", "Input", "Making", *doors, "Peak")
        ids = [entry.id for family in FAMILIES for entry in family.envs]
        apart(env_row, ids, *((size,) for size in SIZES))
    if "agents" in given.parts:
        doors = "Building", "`learn`", "A step", "`predict`", "In a batch", "`save`", "`load`"
        print_header("Agent", "Input", "Steps", *doors, "File", "Peak")
        apart(agent_rows, AGENTS)
    if "commands" in given.parts:
        print_header("Command", "Run", "Wall time", "CPU time", "Peak")
        with tempfile.TemporaryDirectory() as folder:
            apart(command_rows, command_inputs(Path(folder)))


if __name__ == "__main__":
    main()
