import io
import json
import zipfile

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from own_agent import MyQ

import rlsuite
from rlsuite.agents import DynaQ, QLearning
from rlsuite.core import archive
from rlsuite.core.archive import read_archive, write_archive


def cliff():
    return gym.make("rlsuite/Grid-v0", layout="cliff")


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "agent.zip"
    DynaQ(cliff(), seed=0).learn(500).save(path)
    return path


def rewritten(source, target, change):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))
    return target


def test_a_users_agent_trains_on_as_if_unbroken(tmp_path):
    agent = MyQ(cliff(), 0.25).learn(700)
    agent.save(tmp_path / "mine.zip")
    loaded = MyQ.load(tmp_path / "mine.zip", cliff())
    assert loaded.step_size == 0.25
    np.testing.assert_equal(dict(loaded.learn(700).table), dict(agent.learn(700).table))
    with pytest.raises(ValueError, match=r"MyQ\.load"):
        rlsuite.load(tmp_path / "mine.zip")


def test_a_failed_save_leaves_the_old_file_and_names_the_attribute(tmp_path):
    agent = MyQ(cliff())
    agent.save(tmp_path / "mine.zip")
    before = (tmp_path / "mine.zip").read_bytes()
    agent.helper = object()
    with pytest.raises(TypeError, match="helper"):
        agent.save(tmp_path / "mine.zip")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_another_problem_starts_a_new_episode_and_other_spaces_are_refused(saved):
    slippery = gym.make("rlsuite/Grid-v0", layout="cliff", slip=0.1, max_episode_steps=13)
    assert rlsuite.load(saved, slippery).learn(13).history.steps[-1] == 513
    with pytest.raises(ValueError, match=r"built for the observation space Discrete\(48\)"):
        rlsuite.load(saved, gym.make("rlsuite/Grid-v0"))
    with pytest.raises(ValueError, match="env=env"):
        rlsuite.load(saved).learn(1)


@given(st.data())
def test_a_damaged_file_is_refused_or_unharmed(saved, data):
    content = bytearray(saved.read_bytes())
    at = data.draw(st.integers(0, len(content) - 1))
    content[at:] = (
        b"" if data.draw(st.booleans()) else bytes([content[at] ^ 85]) + content[at + 1 :]
    )
    (path := saved.with_name("damaged.zip")).write_bytes(content)
    try:
        q = rlsuite.load(path).q
    except ValueError as error:
        message = str(error)
    else:
        np.testing.assert_array_equal(q, rlsuite.load(saved).q)
        return
    assert "damaged.zip is damaged" in message


@pytest.mark.parametrize("value", [10**9, -7])
def test_no_doctored_index_reaches_a_kernel(saved, tmp_path, value):
    def integer_arrays(content, path=()):
        for key, item in content.items():
            if isinstance(item, dict):
                yield from integer_arrays(item, (*path, key))
            elif isinstance(item, np.ndarray) and item.dtype == np.int64:
                yield path, key

    places = list(integer_arrays(read_archive(saved)))
    assert len(places) > 5
    refused = set()
    for path, key in places:
        holder = content = read_archive(saved)
        for part in path:
            holder = holder[part]
        holder[key][...] = value
        write_archive(tmp_path / "doctored.zip", content)
        try:
            rlsuite.load(tmp_path / "doctored.zip", cliff()).learn(100)
        except ValueError:
            refused.add(key)
    assert {"state", "obs", "clock"} <= refused


def test_a_pickle_in_the_file_is_never_run(saved, tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    output = io.BytesIO()
    np.save(output, np.array([Trap()], object))
    path = rewritten(
        saved,
        tmp_path / "trap.zip",
        lambda name, old: output.getvalue() if name == "0.npy" else old,
    )
    with pytest.raises(ValueError, match="damaged"):
        rlsuite.load(path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [({"class": "os:system"}, "Unknown agent"), ({"format": 99}, "Upgrade rlsuite")],
)
def test_a_manifest_cannot_name_a_module_or_a_future_format(saved, tmp_path, change, message):
    def edit(name, old):
        return json.dumps(json.loads(old) | change) if name == "manifest.json" else old

    with pytest.raises(ValueError, match=message):
        rlsuite.load(rewritten(saved, tmp_path / "edited.zip", edit))


def test_options_assigned_later_are_saved(tmp_path):
    agent = QLearning(cliff(), epsilon=rlsuite.schedules.linear(1, 0.1, steps=50))
    agent.gamma = 0.5
    agent.save(tmp_path / "agent.zip")
    loaded = rlsuite.load(tmp_path / "agent.zip")
    assert (loaded.gamma, loaded.epsilon(25)) == (0.5, pytest.approx(0.55))


def test_a_zip_bomb_is_refused_before_it_is_unpacked(saved, tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "MAX_BYTES", 2**24)
    padded = rewritten(saved, tmp_path / "padded.zip", lambda name, old: old + b" " * 2**19)
    with pytest.raises(ValueError, match="too large to load"):
        rlsuite.load(padded)
    with pytest.raises(ValueError, match="could not be loaded again"):
        write_archive(tmp_path / "large.zip", {"zeros": np.zeros(2**22)})
    with zipfile.ZipFile(tmp_path / "bzip.zip", "w", zipfile.ZIP_BZIP2) as file:
        file.writestr("manifest.json", "{}")
    with pytest.raises(ValueError, match="not compressed as rlsuite"):
        rlsuite.load(tmp_path / "bzip.zip")


@pytest.mark.parametrize("value", [np.zeros((10**12, 0)), gym.spaces.MultiBinary(10**12)])
def test_something_huge_that_takes_no_room_in_the_file_is_refused(value, tmp_path):
    write_archive(tmp_path / "huge.zip", {"value": value})
    with pytest.raises(ValueError, match="damaged"):
        read_archive(tmp_path / "huge.zip")
