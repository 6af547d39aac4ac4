from bitboard2048 import Board, Game, Move
from bitboard2048.agents import ExpertAgent
from bitboard2048.formats import Record
from tests.support import COMMAND, DATA, DEAD, run, start

FIRST = "2 2 - - / - - - - / - 4 - - / - - - 8"


def test_each_kind_of_line_gets_its_advice_at_once_and_joins_the_record(tmp_path):
    game, agent = Game(seed=1, board=Board.parse(FIRST)), ExpertAgent()
    with start([*COMMAND, "follow", FIRST, "--record", tmp_path / "record"]) as child:

        def advice(line=None):
            if line:
                print(line, file=child.stdin, flush=True)
            move = Move[child.stdout.readline().strip().upper()]
            assert move == agent(game.board)
            return move

        game.play(advice())
        advice("{} {} {}".format(*game.turn(-1).spawn))
        move = game.board.legal_moves()[-1]
        game.play(move)
        advice(f"{move.name} " + "{} {} {}".format(*game.turn(-1).spawn))
        game.undo()
        game.play(advice("undo"))
        advice(str(game.board.to_rows()))
        assert child.communicate() == ("", "") and child.returncode == 0
    followed = Record.load(tmp_path / "record").replay()
    assert (followed.start, followed.board, followed.moves) == (game.start, game.board, 2)
    assert run("review", tmp_path / "record").returncode == 0


def test_any_other_line_gets_a_notice_and_changes_nothing():
    bad = ["undo", "left 0 0 2", "left 9 0 2", "left 3 3 8", "left", "hello", "2 4 / 8 2", "1 2"]
    lines = ["0 0 2", FIRST, *bad, DEAD, "0 0 2", "up 0 0 2", "undo"]
    done = run("follow", "--agent", "greedy", stdin="\r\n".join(lines))
    assert (done.returncode, done.stdout.split()) == (0, ["left", "over", "left"])
    assert done.stderr.count("changes nothing") == len(bad) + 3


def test_a_position_that_no_move_leads_to_starts_another_record(tmp_path):
    lines = "left 1 1 2\n8 8 / - -\nleft 1 1 4\n"
    position = [2, 2, "/", "-", "-"]  # as a shell passes it without quotes
    run("follow", *position, "--agent", "greedy", "--record", "g", stdin=lines, cwd=tmp_path)
    assert [Record.load(tmp_path / name).score for name in ("g", "g-2")] == [4, 16]


def test_the_rows_of_a_board_are_not_taken_for_boards():
    done = run("follow", "-", "--agent", "greedy", stdin="2 4 - -\n- 8 - -\n")
    assert not done.stdout and done.stderr.count("one row") == 2


def test_a_gnome_save_is_followed_played_and_practised_with_twos_alone(tmp_path):
    save = DATA / "positions" / "gnome-save.txt"
    for name, command in (("followed", ["follow", save]), ("played", ["--board", save])):
        done = run(*command, "--agent", "greedy", "--record", tmp_path / name)
        assert "GNOME" in done.stderr and Record.load(tmp_path / name).rules.big_spawn == 0
    implied, usual = (run("practice", save, *odds).stderr for odds in ([], ["--big-spawn", 0.1]))
    assert "GNOME" in implied and "Chance of" not in implied and "Chance of" in usual
