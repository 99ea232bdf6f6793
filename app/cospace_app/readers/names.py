"""Ids and labels: which names of columns suggest them, and how their entries are typed."""

import re
from collections.abc import Sequence
from typing import Any
from unicodedata import normalize

from cospace_core.data.table import Id, Label

# Stands for pandas' default index, which is in a file's schema and is not one of its columns.
RANGE_INDEX = "__index__"
_THING = (
    "sample|subject|subj|patient|participant|respondent|person|individual|donor|animal|mouse"
    "|specimen|record|node|item|obs|name|key"
)
_QUALIFIED = (
    rf"(?i:.*[ _.-](?:ids?|uuid)"
    rf"|(?:{_THING}|case|serial|row)[ _.-]?(?:id|no\.?|nr|num|number|code|#))"
    "|.*[a-z]I[dD]"
)
_ID = rf"{_QUALIFIED}|(?i:ids?|uuid|pk)"
_NAMES = r"(?i:(?:row[ _.]?)?names?|words?|tokens?|vocab|barcodes?|key)"
_LABEL = r"(?i:(.*[ _.])?(?:labels?|class|category|cluster|cell[ _.]?types?))"
_END = r"(?i)({}|(node|word|id|gene|protein)[ _]?[{}])([ _]?(id|word))?"
_FIRST_END = _END.format("source|src|from|head|word$", "1a")
_SECOND_END = _END.format("target|tgt|trg|dst|dest|to|tail|translation", "2b")
_ANY_ROLE = re.compile(f"{_ID}|{_NAMES}|{_LABEL}|(?i:{_THING}|target)")
_INDEX = re.compile(r"(?i)unnamed: \d+(\.\d+)?|index|idx|level_0|row|#|no\.|\.\.\.1")
_INTEGERS = re.compile(r"(?:(?:0|-?[1-9][0-9]{0,17})\n)*+")
_UNKNOWN = {"", "NA", "N/A", "n/a", "#N/A", "nan", "NaN"}


def suggests_role(name: str) -> bool:
    return bool(_ANY_ROLE.fullmatch(name))


def is_id_name(name: str, numbers: bool = False) -> bool:
    """A column of numbers called `words` counts them; a column of text holds them."""
    return bool(re.fullmatch(_ID if numbers else f"{_ID}|{_NAMES}", name))


def is_qualified_key(name: str) -> bool:
    """Whether it is called `sample_id`, `Subject No` or the like, as no measurement is."""
    return bool(re.fullmatch(_QUALIFIED, name))


def is_key_name(name: str) -> bool:
    """Whether a first column of this name would number the samples."""
    return bool(re.fullmatch(f"{_ID}|(?i:{_THING})", name))


def is_index_name(name: str) -> bool:
    return bool(_INDEX.fullmatch(name))


def is_label_name(name: str, bare: bool = False) -> bool:
    match = re.fullmatch(_LABEL, name)
    return bool(match and not (bare and match[1]))


def is_vector_name(name: str) -> bool:
    return bool(re.fullmatch(r"(?i)(?:.*[ _.])?(?:embeddings?|emb|vectors?|vec)", name))


def are_ends(first: str | None, second: str | None) -> bool:
    """Whether two columns are called `source` and `target`, or the like."""
    return bool(re.fullmatch(_FIRST_END, first or "") and re.fullmatch(_SECOND_END, second or ""))


def are_whole(entries: Sequence[Any]) -> bool:
    """Whether no entry has a fraction, as a class has none."""
    return not any(re.search(r"[0-9][.,][0-9]*[1-9]", str(entry)) for entry in set(entries))


def to_ids(entries: Sequence[Any]) -> list[Id]:
    """All integers or all text."""
    if set(map(type, entries)) == {str}:
        return list(entries)
    names = [_plain(entry) for entry in entries]
    if all(isinstance(name, int) for name in names):
        return names
    return [str(name) for name in names]


def to_labels(entries: Sequence[Any], typed: bool = True) -> list[Label]:
    """All integers or all text, with None where the label is unknown."""
    distinct = [entry for entry in set(entries) if _plain(entry) not in _UNKNOWN]
    labels = map(_tidy_label, to_ids(distinct if typed else as_written(distinct)))
    return list(map(dict(zip(distinct, labels, strict=True)).get, entries))


def _tidy_label(label: Id) -> Label:
    """Spellings that look the same are one class."""
    return (normalize("NFC", " ".join(label.split())) or None) if isinstance(label, str) else label


def as_written(texts: list[str]) -> list[Any]:
    """Integers if that loses nothing, as it would for `007`; else the texts."""
    if texts and not texts[0].lstrip("-")[:1].isdigit():
        return texts
    joined = "\n".join(texts) + "\n"
    # pandas writes whole numbers as 1.0 once a column has had a gap.
    if joined.count(".0\n") == len(texts):
        joined = joined.replace(".0\n", "\n")
    if _INTEGERS.fullmatch(joined) and joined.count("\n") == len(texts):
        return list(map(int, joined.split()))
    return texts


def _plain(entry: Any) -> Id:
    if isinstance(entry, bytes):
        return entry.decode(errors="backslashreplace")
    if entry is None or entry != entry:
        return ""
    whole = type(entry) is int or (isinstance(entry, float) and entry.is_integer())
    return int(entry) if whole and abs(entry) < 1 << 63 else str(entry)
