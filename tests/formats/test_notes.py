import json

import pytest

from bitboard2048.errors import FormatError, NewerVersionError
from bitboard2048.formats.notes import Mistake, Notes, parse_notes
from tests.support import DATA

SAMPLE = (DATA / "v2.notes").read_bytes()


def test_the_frozen_sample_reads_and_is_written_as_it_always_was():
    mistakes = Mistake(7, "2 4 / 8 -", 0.25), Mistake(9, "4 4 / 8 2", 0.5, "L3", 256)
    notes = Notes(40, {"expert": 91.25, "exact": 88.5}, mistakes)
    assert parse_notes(SAMPLE) == notes and str(notes).encode() == SAMPLE


def test_version_1_has_the_accuracy_of_an_unknown_judge():
    (path,) = DATA.glob("coached-v1/reviews/*")
    stored = json.loads(path.read_bytes())
    notes = parse_notes(path.read_bytes())
    assert notes.accuracies == {"": stored["accuracy"]}
    assert [mistake._asdict() for mistake in notes.mistakes] == stored["mistakes"]
    stored["mistakes"][0]["goal"] = 256
    assert parse_notes(json.dumps(stored).encode()).accuracies == {}


def test_newer_and_damaged_notes_are_told_apart():
    with pytest.raises(NewerVersionError):
        parse_notes(SAMPLE.replace(b'"version": 2', b'"version": 3'))
    with pytest.raises(FormatError, match="0 to 100"):
        parse_notes(SAMPLE.replace(b"91.25", b"191.25"))
