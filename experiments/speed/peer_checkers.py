"""OpenSpiel and py-draughts: their speed, and as opponents that answer a JSON line with a move."""

import json
import sys
import time
from types import SimpleNamespace

from timing import rate, serve


def spiel_game():
    import pyspiel

    return pyspiel, pyspiel.load_game("checkers")


def spiel_bot(rollouts, simulations, seed):
    pyspiel, game = spiel_game()
    evaluator = pyspiel.RandomRolloutEvaluator(rollouts, seed)
    return pyspiel.MCTSBot(game, evaluator, 2.0, simulations, 1000, True, seed, False)


def random_games(count):
    """Two simulations of many rollouts each stay in C++ throughout."""
    bot, start = spiel_bot(count // 2, 2, 0), spiel_game()[1].new_initial_state()
    return rate(lambda: bot.mcts_search(start), count, repeats=3)


def perft(depth):
    """Like ours, it counts the last ply's plain moves without making them."""

    def count(state, left):
        mover, actions = state.current_player(), state.legal_actions()
        if left == 1 and not (actions and actions[0] & 1):  # Captures are the odd actions.
            return len(actions)
        total = 0
        for action in actions:
            child = state.child(action)
            rest = left - (child.current_player() != mover)
            total += count(child, rest) if rest else 1
        return total

    start = spiel_game()[1].new_initial_state()
    leaves = count(start, depth)
    return leaves, rate(lambda: count(start, depth), leaves, repeats=2)


def draughts_board(pieces, turn):
    import numpy as np
    from draughts.boards.american import Board
    from draughts.models import Color

    class English(Board):
        @property
        def legal_moves(self):
            moves = super().legal_moves
            return [move for move in moves if move.captured_list] or moves

    codes = {"b": 1, "B": 2, "w": -1, "W": -2, None: 0}
    squares = np.array([codes[pieces.get(str(square))] for square in range(1, 33)], np.int8)
    return English(squares, Color.BLACK if turn == "black" else Color.WHITE)


def draughts_engine(seconds):
    from draughts.engines import simple
    from loguru import logger

    logger.remove()
    simple.time = SimpleNamespace(time=time.process_time)  # A busy machine must not cost it time.
    return simple.SimpleEngine(depth_limit=60, time_limit=seconds)


def search(positions, seconds):
    nodes = spent = 0
    for pieces, turn in positions:
        engine, board = draughts_engine(seconds), draughts_board(pieces, turn)
        began = time.perf_counter()
        engine.get_best_move(board)
        nodes, spent = nodes + engine.nodes, spent + time.perf_counter() - began
    return nodes / spent


def answer(choose):
    for line in sys.stdin:
        began = time.process_time()
        reply = choose(json.loads(line))
        print(json.dumps(reply | {"cpu": time.process_time() - began}), flush=True)


def draughts_player(seconds):
    engine = draughts_engine(seconds)

    def choose(asked):
        move = engine.get_best_move(draughts_board(asked["pieces"], asked["turn"]))
        squares = [int(square) + 1 for square in (move.square_list[0], move.square_list[-1])]
        return {"ends": squares, "captured": [int(square) + 1 for square in move.captured_list]}

    answer(choose)


def spiel_player(seconds):
    """OpenSpiel cannot be given a position, so it replays the game, and may call it drawn."""
    game, speed, names = spiel_game()[1], 7000.0, {}
    for square in range(1, 33):
        row, place = divmod(square - 1, 4)
        names[square] = f"{'hgfedcba'[2 * place + 1 - row % 2]}{row + 1}"
    squares = {name: square for square, name in names.items()}

    def choose(asked):
        nonlocal speed
        state = game.new_initial_state()
        for path in asked["moves"]:
            for hop in range(1, len(path)):
                if not state.is_terminal():
                    text = names[path[hop - 1]] + names[path[hop]]
                    state.apply_action(state.string_to_action(text))
        mover, path = state.current_player(), []
        while not state.is_terminal() and state.current_player() == mover:
            action, *others = state.legal_actions()
            if others:  # Its own limit is wall time, so simulations are counted out by CPU time.
                simulations, began = max(2, round(speed * seconds)), time.process_time()
                root = spiel_bot(1, simulations, len(asked["moves"])).mcts_search(state)
                action = root.best_child().action
                speed = root.explore_count / (time.process_time() - began)
            text = state.action_to_string(action)
            path = [*(path or [squares[text[:2]]]), squares[text[2:]]]
            state.apply_action(action)
        return {"path": path}

    answer(choose)


if __name__ == "__main__":
    serve(random_games, perft, search, draughts_player, spiel_player)
