"""What a saved agent consists of, and how it is put together again."""

import json
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

import rlsuite
from rlsuite.core.agent import Agent, Detached
from rlsuite.core.archive import damaged, read_archive, write_archive
from rlsuite.core.arrays import padded_copy
from rlsuite.core.codecs import Codec
from rlsuite.core.env import CompiledEnv
from rlsuite.core.files import StrPath
from rlsuite.core.fusion import alteration, time_limit
from rlsuite.core.history import RETURN, History
from rlsuite.core.loops import ELAPSED, EPISODES, STEPS, Tally
from rlsuite.core.snapshots import array_fields, checked_like, indices_within, restore_fields
from rlsuite.core.wrappers import DiscreteActions


def env_label(env: gym.Env[Any, Any]) -> dict[str, Any]:
    """Return an env's id and options. The options are None if they cannot make it again."""
    if type(env) is DiscreteActions:
        label = env_label(env.env)
        if label["options"] is not None:
            label["options"]["discrete_actions"] = env.actions.tolist()
        return label
    core = env.unwrapped
    if isinstance(core, Detached):
        return core.label
    if core.spec is None:
        return {"id": type(core).__name__, "options": None} | names_of(env)
    options = dict(core.spec.kwargs)
    options.pop("render_mode", None)
    if isinstance(core, CompiledEnv):
        options |= core.portable_options()
    limit = time_limit(env)
    options["max_episode_steps"] = limit if limit < 2**62 else -1
    try:
        plain = json.loads(json.dumps(options, default=_as_list))
    except TypeError:
        plain = None
    return {"id": core.spec.id, "options": None if alteration(env) else plain} | names_of(env)


def names_of(env: gym.Env[Any, Any]) -> dict[str, Any]:
    """Return what an env calls its features, actions and arms, as far as it names them."""
    core = env.unwrapped
    known = core.label if isinstance(core, Detached) else vars(core)
    found = {key: known.get(key) for key in ("feature_names", "action_names", "arms")}
    return {
        key: [name.item() if isinstance(name, np.generic) else name for name in names]
        for key, names in found.items()
        if isinstance(names, list | tuple)
    }


def require_names(who: str, own: dict[str, Any], env: gym.Env[Any, Any]) -> None:
    """Refuse an env whose features or actions have the right shape but another meaning."""
    given = names_of(env)
    for key, role in ("feature_names", "feature"), ("action_names", "action"):
        if isinstance(own.get(key), list):
            for place, (old, new) in enumerate(zip(own[key], given.get(key, ()), strict=False)):
                if old != new:
                    raise ValueError(
                        f"{who} learned with {old!r} as {role} {place}, but this env has {new!r} "
                        "there. Give it the same columns, in the same order, and the same classes."
                    )


def _as_list(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic) and value.size <= 10_000:
        return value.tolist()
    raise TypeError


def save_agent(agent: Agent, path: StrPath) -> None:
    """Write an agent, with all that it needs to train on as if it had not stopped."""
    history, run = agent.history, None
    if agent._fused is not None and agent._run is not None:
        run = {"problem": agent._fused.dynamics.digest(), "arrays": array_fields(agent._run)}
    content = {
        "rlsuite": rlsuite.__version__,
        "class": type(agent).__name__,
        "ours": type(agent).__module__.startswith("rlsuite."),
        "settings": agent.settings,
        "env": env_label(agent.env),
        "observation_space": agent.observation_space,
        "action_space": agent.action_space,
        "seed": agent.seed,
        "generators": agent._generators,
        "tally": array_fields(agent._tally),
        "history": {"info_keys": history.info_keys, "log": history.log[: len(history)]},
        "run": run,
        "state": agent.get_state(),
    }
    write_archive(path, content)


def load_agent(
    path: StrPath, env: gym.Env[Any, Any] | None, cls: type[Agent] | Callable[[str], type[Agent]]
) -> Any:
    """Read an agent of the class `cls`, or of the class that `cls` gives for the saved name."""
    saved = read_archive(path)
    try:
        name, ours, label = str(saved["class"]), saved["ours"], dict(saved["env"])
        spaces = saved["observation_space"], saved["action_space"]
        if not all(isinstance(space, gym.Space) for space in spaces):
            raise ValueError("It names no spaces")
    except (KeyError, TypeError, ValueError) as error:
        raise damaged(path, error) from error
    if not isinstance(cls, type):
        if not ours:
            raise ValueError(
                f"{path} holds a class of your own. Open it with {name}.load(path), or give a "
                f"command --class FILE.py:{name}."
            )
        cls = cls(name)
    if name != cls.__name__:
        opener = "rlsuite.load" if ours else f"{name}.load"
        raise ValueError(f"{path} holds a {name}, not a {cls.__name__}. Open it with {opener}.")
    if env is not None:
        require_spaces(f"The agent in {path}", *spaces, env)
        require_names(f"The agent in {path}", label, env)
    try:
        agent = cls(Detached(*spaces, label) if env is None else env, **saved["settings"])
        agent.reseed(saved["seed"])
        _restore_progress(agent, saved)
        agent.set_state(saved["state"])
    except ImportError:  # A missing extra is no fault of the file's.
        raise
    except Exception as error:  # Settings from a file reach libraries that each fail their own way.
        raise damaged(path, error) from error
    return agent


def require_spaces(who: str, observations: Any, actions: Any, env: gym.Env[Any, Any]) -> None:
    """Refuse an env whose spaces are not the ones that an agent was built for."""

    def same(first: Any, second: Any, role: str) -> bool:
        # The bounds of observations often follow the data, and no kernel relies on them.
        if role == "observation" and type(first) is type(second) is gym.spaces.Box:
            return (first.shape, first.dtype) == (second.shape, second.dtype)
        return bool(first == second)

    pairs = (
        ("observation", observations, env.observation_space),
        ("action", actions, env.action_space),
    )
    for role, own, given in pairs:
        if not same(own, given, role):
            raise ValueError(
                f"{who} was built for the {role} space {own}, but this env has {given}. "
                "Use the env that it was trained on."
            )


def _restore_progress(agent: Agent, saved: dict[str, Any]) -> None:
    keys = tuple(map(str, saved["history"]["info_keys"]))
    like = np.zeros((0, RETURN + 1 + len(keys)))
    log = checked_like("The history", saved["history"]["log"], like, any_length=True)
    clock = padded_copy(checked_like("The clock", saved["tally"]["clock"], agent._tally.clock))
    sums = padded_copy(checked_like("The return", saved["tally"]["sums"], np.zeros(1 + len(keys))))
    counted = clock[EPISODES] == len(log) and indices_within(log[:, :RETURN], 2**61)
    if not counted or not 0 <= clock[ELAPSED] <= clock[STEPS] < 2**61:
        raise ValueError("Its step counts do not fit its history")
    if not isinstance(agent.env, Detached) and keys != agent.history.info_keys:
        keys, sums = agent.history.info_keys, agent._tally.sums
        log = np.hstack([log[:, : RETURN + 1], np.zeros((len(log), len(keys)))])
    agent._tally, agent.history = Tally(clock, sums), History(clock[EPISODES:], keys)
    agent.history.log = np.array(log, order="C")
    learning, predicting = saved["generators"]
    if not all(isinstance(g, np.random.Generator | None) for g in (learning, predicting)):
        raise ValueError("Its random streams are unreadable")
    agent._generators = [learning, predicting]

    run, fused = agent._run, agent._fused
    if run and fused and saved["run"] and saved["run"]["problem"] == fused.dynamics.digest():
        restore_fields(run, saved["run"]["arrays"])
        if not fused.dynamics.masked:
            run.mask[:] = run.next_mask[:] = 1
        seen = Codec(agent.observation_space, "observation").within(run.obs).all()
        stuck = clock[ELAPSED] > 0 and run.mask.size > 0 and not run.mask.any()
        if not fused.dynamics.allows(run.state) or not seen or stuck:
            raise ValueError("Its episode is in a state that the env does not have")
    else:
        clock[ELAPSED], sums[:] = 0, 0.0
