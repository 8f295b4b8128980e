import gymnasium as gym
import numpy as np
import pytest

import rlsuite
from rlsuite.agents import RandomAgent
from rlsuite.envs.checkers import AlphaBeta, Board, Player, aec_env

ID = "rlsuite/Checkers-v0"


class First(Player):
    def best_move(self, board):
        return board.legal_moves()[0]


def named(env, mask):
    return [env.unwrapped.action_names[action] for action in np.flatnonzero(mask)]


def seen(env, obs):
    return {env.unwrapped.feature_names[i]: obs[i] for i in np.flatnonzero(obs)}


@pytest.mark.parametrize("fen", ["B:W14,22,32:B10,2", "W:W23,31:B19,11,1"])
def test_a_chain_is_played_hop_by_hop_and_looks_alike_to_both_colours(fen):
    env = gym.make(ID, start=fen)
    _, info = env.reset(seed=0)
    assert named(env, info["action_mask"]) == ["10 forward right"]
    obs, reward, terminated, _, info = env.step(info["action_mask"].argmax())
    assert (reward, terminated, env.unwrapped.board.turn[0]) == (0, False, fen[0].lower())
    assert set(seen(env, obs)) == {
        *("own man on 2", "own man on 17", "jumping on 17", "other man on 22", "other man on 32")
    }
    assert named(env, info["action_mask"]) == ["17 forward left"]
    np.testing.assert_array_equal(env.unwrapped.action_masks(), info["action_mask"])
    assert AlphaBeta().predict(obs)[0] == info["action_mask"].argmax()


def test_a_rule_draw_terminates_and_a_step_cap_truncates():
    def shuffle(env):
        env.reset(seed=0)
        for step in range(10):
            obs, reward, terminated, truncated, _ = env.step([0, 4 * 4 + 3][step % 2])
            if terminated or truncated:
                return reward, terminated, truncated, obs[-2:].tolist()

    class Shuffler(Player):
        def best_move(self, board):
            return board.parse("32-28" if 32 in board.pieces() else "28-32")

    options = {"start": "B:WK32:BK1", "opponent": Shuffler()}
    assert shuffle(gym.make(ID, **options)) == (0, True, False, [pytest.approx(8 / 80), 1])
    assert shuffle(gym.make(ID, max_episode_steps=2, **options))[:3] == (0, False, True)


@pytest.mark.parametrize("opponent", ["random", First()])
def test_an_illegal_action_loses_or_raises(opponent):
    env, strict = (gym.make(ID, opponent=opponent, strict=flag) for flag in (False, True))
    env.reset(seed=0), strict.reset(seed=0)
    _, reward, terminated, _, info = env.step(0)
    assert (reward, terminated, info["illegal_action"]) == (-1, True, True)
    with pytest.raises(ValueError, match="illegal"):
        strict.step(0)


@pytest.mark.parametrize("opponent", ["random", "mcts:20", "agent", First()])
def test_rewards_follow_the_result_against_any_opponent(opponent):
    if opponent == "agent":
        opponent = RandomAgent(gym.make(ID), seed=0)
    env, colours = gym.make(ID, opponent=opponent, start="random", strict=True), set()
    env.action_space.seed(0)
    for seed in range(8):
        (obs, info), terminated = env.reset(seed=seed), False
        colours.add(colour := env.unwrapped.board.turn)
        while not terminated:
            assert env.unwrapped.board.turn == colour
            action = env.action_space.sample(info["action_mask"])
            obs, reward, terminated, _, info = env.step(action)
        black = {"1-0": 1, "0-1": -1, "1/2-1/2": 0}[env.unwrapped.board.result()]
        assert reward == (black if colour == "black" else -black)
        assert obs in env.observation_space
        assert not info["action_mask"].any()
    assert colours == {"black", "white"}


def test_an_opponent_in_python_is_never_dropped_from_a_vector_env():
    with pytest.raises(TypeError, match="sync"):
        gym.make_vec(ID, 2, opponent=First())
    assert gym.make_vec(ID, 2, "sync", opponent=First()).reset(seed=0)[0].shape == (2, 162)


def test_a_won_ending_has_its_reference():
    env = gym.make(ID, start="W:WK27,K23:BK28,12", opponent="endgames")
    score = rlsuite.evaluate(AlphaBeta(endgames=4), env, episodes=2)
    assert (score.mean, score.optimum, score.regret) == (1, 1, 0)
    assert rlsuite.evaluate(AlphaBeta(depth=1), gym.make(ID), episodes=1).optimum is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"opponent": "alfabeta"}, "Did you mean 'alphabeta'"),
        ({"opponent": "alphabeta:0"}, "depth"),
        ({"opponent": "saved.zip"}, "rlsuite.load"),
        ({"opponent": "engine"}, "pretrained"),
        ({"colour": "red"}, "black, white, random"),
        ({"start": Board("B:W32:B28")}, "can end before"),
        ({"start": "B:W14:B10", "colour": "white"}, "can end before white"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        gym.make(ID, **options)


# PettingZoo excuses only its own games from these remarks on dict observations and waiting players.
@pytest.mark.filterwarnings("ignore:Observation is not a NumPy array")
@pytest.mark.filterwarnings("ignore:Observation space for each agent probably")
@pytest.mark.filterwarnings("ignore:Action mask numpy array is all zeros")
@pytest.mark.filterwarnings("ignore:The old environment creation API")  # Its own imports use it.
def test_pettingzoo_accepts_the_two_sided_env():
    from pettingzoo.test import api_test, seed_test

    api_test(aec_env(render_mode="ansi"), num_cycles=300)
    seed_test(lambda: aec_env(start="random"), num_cycles=50)


def test_the_two_sided_env_plays_the_same_game_as_a_board():
    env, board, totals = aec_env(strict=True), Board(), {}
    players = {"player_0": AlphaBeta(depth=4, seed=0), "player_1": AlphaBeta(depth=1, seed=0)}
    env.reset(seed=0)
    for agent in env.agent_iter():
        obs, totals[agent], terminated, _, _ = env.last()
        env.step(None if terminated else players[agent].predict(obs["observation"])[0])
        if env.board.turn != board.turn:
            for move in board.legal_moves():
                board.push(move)
                if board.position == env.board.position:
                    break
                board.pop()
            assert board.position == env.board.position
    assert (board.result(), totals) == ("1-0", {"player_0": 1, "player_1": -1})
