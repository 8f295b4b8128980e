import pytest
from hypothesis import given
from hypothesis import strategies as st

from rlsuite.envs.checkers import (
    Board,
    Game,
    PDNWarning,
    RandomPlayer,
    parse_pdn,
    play_game,
    read_pdn,
    write_pdn,
)

MOVES = ["11-15", "22-18", "15x22", "25x18"]
CLEAN = '[Event "Club"]\n[Result "1-0"]\n1. 11-15 22-18 2. 15x22 25x18 1-0\n\n'
#: Games read, their plies, and the games that are refused.
REAL = {
    "tinsley": (723, 35_986, 1),
    "OCA_2.0_excerpt": (43, 2280, 0),
    "Principles_of_Strategy": (16, 594, 0),
    "Tricks_traps_and_shots": (91, 3017, 0),
    "german_open_2004": (1, 44, 0),
    "sample": (1, 48, 0),
    "beginner": (57, 0, 1),
    "goulds": (261, 0, 1),
    "bridges": (266, 0, 1),
    "borderclassics": (183, 62, 0),
    "lpc": (96, 0, 4),
    "11_man_english": (2400, 0, 0),
}


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", " \r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.strip(),
        CLEAN.upper(),
        CLEAN.lower(),
        CLEAN.replace("x", ":"),
        CLEAN.replace("x", "-"),
        CLEAN.replace("11-15", "11x15"),
        CLEAN.replace("-", "–"),
        CLEAN.replace("1-0", "2-0"),
        CLEAN.replace(" 1-0\n", "\n"),
        CLEAN.replace(" 1-0\n", " *\n"),
        CLEAN.replace("2. ", "2.\n"),
        CLEAN.replace(" 22-18", "!? $3 1... 22-18(?)"),
        CLEAN.replace(" 22-18", "*, 22 - 18"),
        CLEAN.replace(" 2.", " {or 9-13 * 0-1 (} (2. 8-11 (2. 9-14 {)}) 1-0) % 9-13\n2."),
        CLEAN.replace("25x18", "25x18 White lost on time"),
        CLEAN.replace("[Result", '[Event "again"]\n[Date ""]\n[GameType "21,B,8,8,N1,0"]\n[Result'),
        CLEAN.replace("\n1.", '\n[FEN "B:W21-32:B1-12."]\n1.'),
        f"Club games of 1946-47, won 1-0\n\n{CLEAN}",
        "11-15 22-18 15x22 25x18 1-0\n",
    ],
)
def test_spellings_of_one_game_read_alike(text):
    games = [(list(map(str, game.moves)), game.result) for game in parse_pdn(text * 2)]
    assert games == [(MOVES, "1-0")] * 2


def test_a_result_is_not_read_from_the_start_of_a_move():
    (game,) = parse_pdn('[FEN "B:W6,32:BK1"] 1. 1-10 1-1')
    assert (str(game.moves[0]), game.result) == ("1x10", "1/2-1/2")


def test_set_ups_and_an_unknown_side_to_move():
    first, second = parse_pdn('[FEN "?:W32:B1"] 1... 32-28 /FEN "B:W30:B2"/ 02-06 *')
    assert (first.end().fen(), second.end().fen()) == ("B:W28:B1", "W:W30:B6")


def test_later_moves_settle_an_ambiguous_capture():
    start = '[FEN "B:W14,15,22,23:B10"] 10x26 '
    assert str(next(parse_pdn(start + "14-9 *")).moves[0]) == "10x19x26"
    with pytest.raises(ValueError, match="could be 10x17x26 or 10x19x26"):
        list(parse_pdn(start + "*"))


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (CLEAN.replace("15x22", "9-13"), r"at move 2 \(ply 3\), 9-13 is illegal"),
        (CLEAN.replace("15x22", "l5x22"), "'l5x22' after ply 2"),
        (CLEAN.replace("2.", "{ 2."), "no closing brace"),
        (CLEAN.replace("2.", "( 2."), "no closing bracket"),
        (CLEAN.replace(" 1-0", " 0-1"), "says 1-0, but"),
        ('[FEN "W::."] *\n\n\n\n', "no pieces"),
        ("1-5 " * 6000 + "*\n", "limit of 5,000 plies"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_game_is_named_and_loses_no_other(bad, message):
    with pytest.warns(PDNWarning, match=rf"game 2 \(line 5\).*{message}"):
        games = list(parse_pdn(CLEAN + bad + CLEAN.replace("2.", "{fine} 2.")))
    assert [game.number for game in games] == [1, 3]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ('[GameType "25"] *', "Russian"),
        ("1. 32-28 19-23 *", "international"),
        ("1. 21-17 12-15 *", "Italian"),
        ("1. c3-d4 d6-e5 *", "Russian"),
        ("Dear reader,\nthis is a letter.", "no game"),
    ],
)
def test_other_variants_are_refused_by_name(text, name):
    with pytest.raises(ValueError, match=name):
        list(parse_pdn(text))


@given(st.integers(0, 2**32), st.text(st.characters(categories=["L", "P", "S"]), max_size=30))
def test_what_is_written_reads_back(seed, name):
    player = RandomPlayer(seed=seed)
    start = Board.from_fen("W:W9,10,11,17,18,19,25,26,27:BK6,K8,K29") if seed % 2 else Board()
    game = Game.from_board(play_game(player, player, start), Black=name)
    game.comments[1], game.marks[1] = "a remark", "?"
    (read,) = parse_pdn(str(game))
    assert read.tags.pop("GameType") == "21"
    assert read == game


def test_writing_follows_pdn_3(tmp_path):
    board = Board.from_fen("W:W32:B27,19,1")
    board.push("32x23x16")
    write_pdn(Game.from_board(board, White='Zoë "Z"'), tmp_path / "game.pdn")
    assert (tmp_path / "game.pdn").read_text("utf-8").splitlines() == [
        '[White "Zoë \\"Z\\""]',
        '[Result "*"]',
        '[FEN "W:W32:B1,19,27"]',
        '[GameType "21"]',
        "1... 32x16 *",
    ]


@pytest.mark.parametrize("name", REAL)
def test_real_games_replay(real_data, name):
    errors = []
    games = list(read_pdn(real_data / f"checkers/english/{name}.pdn", on_error=errors.append))
    assert (len(games), sum(len(game.moves) for game in games), len(errors)) == REAL[name]


def test_the_standards_examples_are_refused_as_other_variants(real_data):
    for path in (real_data / "checkers" / "standard").rglob("*.pdn"):
        if path.name != "fen.pdn":
            with pytest.raises(ValueError, match="Only English checkers"):
                list(read_pdn(path))
