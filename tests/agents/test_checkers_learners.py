import math

import gymnasium as gym
import numpy as np
import pytest

import rlsuite
from rlsuite.agents import Blondie, CheckersEngine, SamuelPlayer
from rlsuite.agents.checkers import selfplay
from rlsuite.agents.checkers.engine import SHIPPED
from rlsuite.core.jit import jit, kernel
from rlsuite.envs.checkers import AlphaBeta, Board, Endgames, Game, play_game
from rlsuite.envs.checkers.game import LOST
from rlsuite.lab.checkers import match


@kernel
def looked_up(scores, own, other, kings):
    return scores[own]


@kernel
def noted(scores, targets, position, target, error, step_size):
    targets[position[0]] = target


def test_lambda_returns_change_sign_with_the_mover_and_stop_at_exploration():
    record, targets = selfplay.new_record(), np.full(4, np.nan)
    record.positions[:4, 0], record.signs[:4] = range(4), [1, 1, -1, 1]
    record.values[:4], record.explored[1] = [0.1, 0.2, 0.3, 0.4], True
    lesson = selfplay.Lesson(selfplay.TD_LEAF, 1, 0.5, 0.9, 0.0, 0.1, 0)
    jit(selfplay.review(looked_up, noted))(record, 4, LOST, np.zeros(4), targets, lesson)
    # The last mover won. The third leaf belongs to the other side, so its target is turned.
    assert targets == pytest.approx([-0.9 * 0.2, np.nan, 0.9 * (0.4 + 0.9) / 2, 0.9], nan_ok=True)


@pytest.mark.parametrize("method", ["td_leaf", "td"])
def test_self_play_overtakes_a_count_of_material(method):
    engine = CheckersEngine(method=method, seed=0)
    assert match(engine.player(depth=2), "alphabeta:2", 20).score < 0.25
    assert match(engine.learn(episodes=2000).player(depth=2), "alphabeta:2", 40).score > 0.7


def test_a_network_learns_to_beat_its_untrained_self():
    options = {"evaluator": "network", "depth": 1, "seed": 0}
    trained = CheckersEngine(**options).learn(episodes=1500)
    assert match(trained.player(depth=2), CheckersEngine(**options).player(depth=2), 30).score > 0.8


def test_samuel_learns_features_and_remembers_positions():
    samuel = SamuelPlayer(depth=2, seed=0).learn(episodes=400)
    assert match(samuel.player(depth=2), "alphabeta:2", 40).score > 0.65
    assert samuel.weights["mobility"] > 0
    assert samuel.remembered > 5000
    by_rote = samuel.analyse(Board(), depth=2).value
    samuel.evaluator.weights.keys[:] = 0
    assert samuel.analyse(Board(), depth=2).value != by_rote


def test_blondie_breeds_once_a_generation():
    blondie = Blondie(population=4, games=2, depth=1, net_arch=[40, 10], seed=0)
    network = blondie.evaluator.weights.net.network
    assert network.weights.size == 1741  # As in Chellapilla and Fogel's first paper.
    assert not blondie.learn(episodes=7).optimizer.generation
    assert blondie.learn(episodes=1).optimizer.generation == 1
    np.testing.assert_allclose(network.weights, blondie.optimizer.best[:-1], rtol=1e-6)


def test_fitting_to_games_finds_their_mean_result():
    fen = "W:W21,22,30:B1,2,9"
    games = [Game({"FEN": fen, "Result": result}) for result in ["0-1"] * 3 + ["1-0", "*"]]
    engine = CheckersEngine(seed=0).fit(games, epochs=300)
    turned = Board.from_fen("B:W32,31,24:B12,11,3").position[:3]
    score, weights = engine.evaluator
    assert math.tanh(jit(score)(weights, *turned)) == pytest.approx(0.5, abs=0.05)
    with pytest.raises(ValueError, match="has both a result"):
        engine.fit(games[-1:])


def test_the_shipped_engine_is_small_and_strong():
    engine = CheckersEngine.pretrained(endgames=0)
    assert SHIPPED.stat().st_size < 2e6
    assert match(engine.player(depth=4), "alphabeta:4", 40).score > 0.85
    assert engine.best_move(Board(), seconds=0.01) in Board().legal_moves()


def test_the_shipped_engine_converts_won_endings():
    tables, engine = Endgames(), CheckersEngine.pretrained().player()
    won = [board for board in tables.sample(2, 2, 100) if tables.probe(board).result == 1]
    assert {play_game(engine, AlphaBeta(endgames=4), board).result() for board in won} == {"1-0"}


def test_a_learner_refuses_another_env_and_a_file_with_infinite_weights(tmp_path):
    with pytest.raises(ValueError, match="plays only checkers"):
        SamuelPlayer(gym.make("rlsuite/Grid-v0"))
    samuel = SamuelPlayer(memory=0)
    samuel.evaluator.weights.weights[0] = np.inf
    samuel.save(tmp_path / "samuel.zip")
    with pytest.raises(ValueError, match="not finite"):
        rlsuite.load(tmp_path / "samuel.zip")
