"""Matches, analysis, the commands and the window."""

import io
import os
import select
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from rlsuite.agents import CheckersEngine
from rlsuite.cli import app
from rlsuite.core.drawing import pygame
from rlsuite.envs.checkers import Board, parse_pdn, read_pdn
from rlsuite.envs.checkers.painter import Layout
from rlsuite.lab.checkers import Match, error_rate, match, rate, review, train
from rlsuite.lab.checkers.rating import LADDER, score_interval
from rlsuite.lab.checkers.replaying import ReplayWindow
from rlsuite.lab.checkers.session import Session

#: White's second move gives a man away for nothing.
BLUNDER = '[Black "A"]\n[White "B"]\n1. 11-15 23-19 2. 8-11 19-16 3. 11x20 *\n'


@pytest.fixture
def checkers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *args: CliRunner().invoke(app, ["checkers", *args], catch_exceptions=False).output


def session(fen, tmp_path, colour="black"):
    engine, start = CheckersEngine.pretrained(endgames=0), Board.from_fen(fen)
    return Session(engine, colour=colour, level="easy", start=start, out=tmp_path / "game.pdn")


def test_a_match_swaps_colours_on_each_opening_and_repeats():
    result = match("alphabeta:3", "random", 6, seed=1)
    assert [game.tags["Black"] for game in result.games] == ["alphabeta:3", "random"] * 3
    firsts = [tuple(game.moves[:3]) for game in result.games]
    assert firsts[::2] == firsts[1::2]
    assert len(set(firsts)) == 3
    assert result.games == match("alphabeta:3", "random", 6, seed=1).games
    assert result.score == 1
    assert -np.inf < result.rating.low < result.rating.high == np.inf
    assert f"Elo above {result.rating.low:+.0f}" in str(result)


def test_three_points_in_four_is_191_elo():
    assert Match([], np.array([1, 0.5] * 50)).rating.elo == pytest.approx(190.85, abs=0.01)


@pytest.mark.parametrize("chances", [(0.1, 0.6, 0.3), (0.02, 0.16, 0.82)])
def test_the_interval_covers_the_true_score(chances):
    rng, truth = np.random.default_rng(0), chances[1] / 2 + chances[2]
    bounds = [score_interval(rng.choice([0, 0.5, 1], 100, p=chances)) for _ in range(1000)]
    assert 0.93 < np.mean([low <= truth <= high for low, high in bounds]) < 0.998


def test_a_rung_is_rated_at_its_place_on_the_ladder():
    rating = rate("alphabeta:2", 8)
    assert rating.low < LADDER["alphabeta:2"] < rating.high


def test_the_error_rate_is_zero_only_for_perfect_play():
    assert error_rate("endgames", 50) == (0, 50)
    assert error_rate("random", 50).rate > 0.2


def test_a_notebook_shows_a_games_last_position():
    game = next(parse_pdn(BLUNDER))
    image = Image.open(io.BytesIO(game._repr_png_())).convert("L")
    at = Layout(16, 16, 46, white_below=False).centre
    assert image.getpixel(at(20)) < 80 < image.getpixel(at(16)) < 200 < image.getpixel(at(32))


def test_review_marks_a_blunder():
    remarks = review(next(parse_pdn(BLUNDER)))
    assert [remark.mark for remark in remarks] == ["", "", "", "??", ""]


def test_analyse_and_replay_commands(checkers, tmp_path):
    (tmp_path / "game.pdn").write_text(BLUNDER + "\n1. 11-19 *\n")
    assert "wins in 57 plies" in checkers("analyse", "W:WK27,K23:BK28,12")
    output = checkers("analyse", "game.pdn", "--seconds", "0.02", "--out", "marked.pdn")
    assert "19-16??" in output
    assert "game 2" in output
    assert next(read_pdn("marked.pdn")).marks[4] == "??"
    assert "3. Black plays 11x20" in checkers("replay", "game.pdn", "--text", "--record", "g.gif")
    with Image.open("g.gif") as film:
        assert film.n_frames == 6
    with pytest.raises(ValueError, match="11-19 is illegal"):
        checkers("replay", "game.pdn", "--game", "2")
    with pytest.raises(ValueError, match="both colours"):
        checkers("analyse", "W:WK27,K23")
    with pytest.raises(ValueError, match="Give engine, or a saved"):
        checkers("play", "--engine", "alphabeta")


def test_training_rates_only_after_new_games():
    milestones = train(CheckersEngine(seed=0), games=2, ratings=4, rating_games=2)
    assert [milestone.games for milestone in milestones] == [0, 1, 2]


def test_the_replay_window_steps_both_ways(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    game = next(parse_pdn(BLUNDER.replace("19-16", "19-16?? {Why?}")))
    window, shown = ReplayWindow(game, speed=0.1), []
    for keys in ("right right right left", "end", "right", "left", "home left"):
        for key in keys.split():
            pygame.event.post(pygame.Event(pygame.KEYDOWN, key=pygame.key.key_code(key)))
        window.tick()
        shown.append(window.board.move_stack[:])
    pygame.event.post(pygame.Event(pygame.QUIT))
    window.run()
    assert shown == [game.moves[:plies] for plies in (2, 5, 5, 4, 0)]


def test_train_and_match_commands(checkers, tmp_path):
    budget = ["--games", "100", "--ratings", "1", "--rating-games", "2"]
    assert checkers("train", *budget, "--plot", "elo.png").count("Elo") == 2
    assert "200 games" in checkers("train", "checkers.zip", *budget)
    assert {path.name for path in tmp_path.iterdir()} == {
        "elo.png",
        "checkers.zip",
        "checkers-2.zip",
    }
    assert "Elo" in checkers("match", "checkers.zip:2", "random", "--games", "4", "--out", "m.pdn")
    assert all(game.end().result() == game.result for game in read_pdn("m.pdn"))


def test_clicks_choose_between_chains(tmp_path):
    game = session("B:W14,15,22,23:B10,1", tmp_path)
    assert [game.pick(square) for square in (1, 10, 26, 10)] == [None] * 4
    assert str(game.pick(19)) == "10x19x26"
    game.close()


@pytest.mark.parametrize(("colour", "title"), [("black", "You lose"), ("white", "You win")])
def test_the_end_is_told_from_the_persons_side(tmp_path, colour, title):
    assert session("B:W32:B28", tmp_path, colour).status() == (title, "White wins")


def test_saving_replaces_no_other_game(tmp_path):
    (tmp_path / "game.pdn").write_text("precious")
    game = session("B:W32:B1", tmp_path)
    first = game.save()
    game.play(game.board.parse("1-5"))
    assert game.save() == first
    game.restart()
    assert game.save() != first
    assert next(read_pdn(first)).end().fen() == "W:W32:B5"
    assert (tmp_path / "game.pdn").read_text() == "precious"
    game.close()


@pytest.fixture
def display():
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("It needs Xvfb and xdotool")
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "880x624x24", "-nolisten", "tcp"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        yield (
            os.environ
            | {"DISPLAY": f":{server.stdout.readline().strip()}"}
            | {"SDL_VIDEODRIVER": "x11"}
        )
        server.terminate()


def test_a_real_mouse_clicks_drags_undoes_and_saves(display, tmp_path):
    fen = "B:W18,26,29:B9,10,1"
    command = [sys.executable, "-m", "rlsuite", "checkers", "play", "--fen", fen, "--out", "g.pdn"]
    at = Layout(58, 24, 72, white_below=False).centre
    undo, save = (700, 500), (760, 590)

    def mouse(*steps):
        words = [w for s in steps for w in ([s, 1] if isinstance(s, str) else ["mousemove", *s])]
        subprocess.run(
            ["xdotool", *(str(w).removesuffix(".0") for w in words)], env=display, check=True
        )

    def saved(plies):
        """Save until the game has come so far, and return its moves."""
        for _ in range(600):
            mouse(save, "click")
            if select.select([window.stdout], [], [], 0.5)[0]:
                assert window.stdout.readline().startswith(b"Wrote")
                moves = next(read_pdn(tmp_path / "g.pdn")).moves
                if len(moves) == plies:
                    return [str(move) for move in moves]
                time.sleep(0.2)
        pytest.fail("The window never got there")

    with subprocess.Popen(command, cwd=tmp_path, env=display, stdout=subprocess.PIPE) as window:
        try:
            saved(0)
            mouse(at(10), "click", at(15), "click")
            assert saved(2) == ["10-15", "18x11"]
            mouse(undo, "click")
            saved(0)
            mouse(at(10), "mousedown", at(19), "mouseup")  # Not a move, so nothing happens.
            mouse(at(9), "mousedown", at(14), "mouseup")
            assert saved(2) == ["9-14", "18x9"]
            subprocess.run(["xdotool", "key", "q"], env=display, check=True)
            assert window.wait(120) == 0
        finally:
            window.kill()
