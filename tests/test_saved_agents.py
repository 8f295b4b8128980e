"""The agents in `fixtures/agents` were saved by an earlier version. `make_agents.py` adds more."""

import json
import os
import zipfile
from importlib.metadata import version

import numpy as np
import pytest
from mutations import SavedAgent
from saved_agents import ACTIONS, FOLDER, actions_of

import rlsuite
from rlsuite.families import AGENTS
from rlsuite.lab.loading import saved_env

RECORDS = json.loads(ACTIONS.read_text())
EFFORT = int(os.environ.get("RLSUITE_FUZZ", "1"))


def fixture(name):
    path = FOLDER / f"{name}.zip"
    with zipfile.ZipFile(path) as archive:
        has_estimator = b'"$": "estimator"' in archive.read("manifest.json")
    if has_estimator and RECORDS[name]["scikit-learn"] != version("scikit-learn"):
        pytest.skip("scikit-learn opens only what its own version saved")
    return path


def test_every_agent_has_a_saved_file():
    assert {path.stem for path in FOLDER.glob("*.zip")} == set(RECORDS) == set(AGENTS)


@pytest.mark.parametrize("name", RECORDS)
def test_an_agent_saved_earlier_opens_and_acts_as_it_did(name):
    path, record = fixture(name), RECORDS[name]
    for env in None, saved_env(path, None, {}):
        agent = rlsuite.load(path, env)
        assert type(agent) is getattr(rlsuite.agents, name)
        assert agent.num_timesteps == record["steps"]
        actions = actions_of(agent, record["situations"])
        np.testing.assert_allclose(actions, record["actions"], atol=1e-3)


@pytest.mark.parametrize(
    "name",
    ["Planner", "RMax", "Thompson", "LSPI", "CMAES", "SamuelPlayer", "Vanilla", "HomeRules"],
)
def test_a_doctored_agent_is_refused_or_safe_to_use(name, tmp_path):
    path, cls = fixture(name), getattr(rlsuite.agents, name)
    saved, env, refused = SavedAgent(path, cls), saved_env(path, None, {}), set()
    for seed in range(25 * EFFORT):
        change = saved.write_damaged(tmp_path / "agent.zip", np.random.default_rng(seed))
        try:
            with np.errstate(all="ignore"):
                agent = rlsuite.load(tmp_path / "agent.zip", env)
                if not change.startswith("settings"):  # They may rightly ask for hours of search.
                    actions_of(agent, RECORDS[name]["situations"][:1])
                    agent.learn(5)
        except (ValueError, FloatingPointError):
            refused.add(seed)
    assert 0 < len(refused) < 25 * EFFORT
