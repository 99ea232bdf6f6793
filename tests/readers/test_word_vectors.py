import gzip

import numpy as np
import pytest

WORDS = ["the", "a\xa0b", "\u2009", "nan", "null", "the", '"', ",", "#", "1", "\x85", "\u2028"]
VALUES = np.random.default_rng(0).normal(size=(len(WORDS), 5)).astype(np.float32)
BODY = "".join(f"{w} {' '.join(map(str, row))} \n" for w, row in zip(WORDS, VALUES, strict=True))
VEC = f"{len(WORDS)} 5\n{BODY}"


def binary(end):
    rows = (w.encode() + b" " + row.tobytes() + end for w, row in zip(WORDS, VALUES, strict=True))
    return f"{len(WORDS)} 5\n".encode() + b"".join(rows)


@pytest.mark.parametrize(
    ("content", "filename"),
    [
        (VEC, "wiki.en.vec"),
        (VEC, None),
        (VEC, "vectors.txt"),
        (BODY, "a.vec"),
        (VEC.replace("\n", "\r\n").encode("utf-8-sig"), "a.vec"),
        (gzip.compress(VEC.encode()), "cc.en.300.vec.gz"),
        (binary(b"\n"), "vectors.bin"),
        (binary(b""), None),
        (gzip.compress(binary(b"\n")), "news.bin.gz"),
    ],
    ids=range(9),
)
def test_every_word_is_read_whole(read, content, filename):
    table, _ = read(content, filename)
    assert (table.ids, table.values.dtype) == (WORDS, np.float32)
    np.testing.assert_array_equal(table.values, VALUES)
    assert read(content, filename, row_limit=3)[0].ids == WORDS[:3]


def test_glove_is_known_by_its_look(read):
    words = [",", "the", ". . .", "to"]
    table, report = read("".join(word + " -0.25" * 50 + "\n" for word in words), "vectors.txt")
    assert (table.ids, table.columns, report.format) == (words, 50, "vec")


def test_a_word_may_hold_spaces(read):
    assert read(BODY + ". . . 1 2 3 4 5\n", "a.vec")[0].ids[-1] == ". . ."


@pytest.mark.parametrize(("values", "count"), [("1 2 3 4", 4), ("1 2 3 4 5 6", 6)])
def test_a_row_of_the_wrong_length_is_refused_by_its_line(refusal, values, count):
    assert f"{count} values on line 14, where 5" in refusal(f"{VEC}odd {values}\n{BODY}", "a.vec")


def test_a_value_that_is_no_number_is_refused_by_its_line(refusal):
    assert "'nan' at line 13, column 2" in refusal(BODY + "odd 1 2 nan 4 5\n", "a.vec")


def test_a_file_cut_by_head_is_read_and_noted(read):
    table, report = read("2000000 5\n" + BODY, "a.vec")
    assert table.rows == len(WORDS)
    assert "promises 2,000,000 words" in report.notes[0]


def test_a_cut_binary_file_is_refused(refusal):
    assert "ends after 11 of 12 words" in refusal(binary(b"")[:-3], "a.bin")


def test_a_word_cut_inside_a_character_leaves_the_others_whole(read):
    words = ["год".encode(), "город".encode()[:-1], "дом".encode()]
    table, report = read(b"3 2\n" + b"".join(word + b" 0.5 1.5\n" for word in words), "a.vec")
    assert table.ids == ["год", "город"[:-1] + "\\xd0", "дом"]
    assert "not UTF-8" in report.notes[0]


def test_another_encoding_is_not_guessed(read, refusal):
    content = "2 2\nüber 0.5 1.5\nschön 1.5 2.5\n".encode("cp1252")
    assert "`encoding`" in refusal(content, "a.vec")
    assert read(content, "a.vec", encoding="cp1252")[0].ids == ["über", "schön"]
