import json

import pytest

from bitboard2048.errors import FormatError, NewerVersionError
from bitboard2048.formats.notes import Lapses, Mistake, Notes, parse_notes
from tests.support import DATA

SAMPLE = (DATA / "v3.notes").read_bytes()


def test_the_frozen_sample_reads_and_is_written_as_it_always_was():
    mistakes = (Mistake(7, "2 4 / 8 -", 0.25),)
    notes = Notes(40, {"expert": 91.25}, mistakes, (Lapses("buried", (7, 12), 9, 0.375, mistakes),))
    assert parse_notes(SAMPLE) == notes and str(notes).encode() == SAMPLE


def test_version_2_has_accuracies_on_the_earlier_scale_and_no_habits():
    mistakes = Mistake(7, "2 4 / 8 -", 0.25), Mistake(9, "4 4 / 8 2", 0.5, "L3", 256)
    accuracies = {"expert, on the earlier scale": 91.25, "exact, on the earlier scale": 88.5}
    notes = parse_notes((DATA / "v2.notes").read_bytes())
    assert notes == Notes(40, accuracies, mistakes) == parse_notes(str(notes).encode())


def test_version_1_has_the_accuracy_of_an_unknown_judge():
    (path,) = DATA.glob("coached-v1/reviews/*")
    stored = json.loads(path.read_bytes())
    notes = parse_notes(path.read_bytes())
    assert notes.accuracies == {"an unnamed judge, on the earlier scale": stored["accuracy"]}
    assert [mistake._asdict() for mistake in notes.mistakes] == stored["mistakes"]
    stored["mistakes"][0]["goal"] = 256
    assert parse_notes(json.dumps(stored).encode()).accuracies == {}


def test_newer_and_damaged_notes_are_told_apart():
    with pytest.raises(NewerVersionError):
        parse_notes(SAMPLE.replace(b'"version": 3', b'"version": 4'))
    with pytest.raises(FormatError, match="0 to 100"):
        parse_notes(SAMPLE.replace(b"91.25", b"191.25"))
    with pytest.raises(FormatError, match="a habit"):
        parse_notes(SAMPLE.replace(b'"occasions": 9', b'"occasions": 1'))
