"""Ids, labels and weights: which names suggest them, and how their entries are typed."""

import re
from collections.abc import Sequence
from typing import Any
from unicodedata import normalize

import numpy as np

from cospace_app.readers.source import Source, quoted
from cospace_core.data.table import Id, Label
from cospace_core.numerics.arrays import Array

_ID_NAME = re.compile(r"(?i:(?:.*[ _.-])?(?:ids?|uuid)|pk)|.*[a-z]I[dD]")
_NAME_OF_NAMES = re.compile(r"(?i)(?:row[ _.]?)?names?|words?|tokens?|vocab|barcodes?|key")
_NAME_OF_THING = re.compile(r"(?i)sample|subject|patient|participant|node|item|obs|name|key")
_LABEL_NAME = re.compile(r"(?i)(?:.*[ _.])?(?:labels?|class|category|cluster|cell[ _.]?types?)")
_INTEGERS = re.compile(r"(?:(?:0|-?[1-9][0-9]{0,17})\n)*+")
_UNKNOWN = {"", "NA", "N/A", "n/a", "#N/A", "nan", "NaN"}


def is_id_name(name: str, numbers: bool = False) -> bool:
    """A column of numbers called `words` counts them; a column of text holds them."""
    return bool(_ID_NAME.fullmatch(name) or (not numbers and _NAME_OF_NAMES.fullmatch(name)))


def is_key_name(name: str) -> bool:
    """Whether a first column of this name, with no repeats, would number the samples."""
    return bool(_NAME_OF_THING.fullmatch(name) or _ID_NAME.fullmatch(name))


def is_label_name(name: str) -> bool:
    return _LABEL_NAME.fullmatch(name) is not None


def to_ids(entries: Sequence[Any] | None) -> list[Id] | None:
    """All integers or all text."""
    if entries is None:
        return None
    if set(map(type, entries)) == {str}:
        return list(entries)
    names = [_plain(entry) for entry in entries]
    if all(isinstance(name, int) for name in names):
        return names
    return [str(name) for name in names]


def to_labels(entries: Sequence[Any] | None) -> list[Label] | None:
    """All integers or all text, with None where the label is unknown."""
    if entries is None:
        return None
    distinct = [entry for entry in set(entries) if _plain(entry) not in _UNKNOWN]
    labels = [_tidy_label(label) for label in to_ids(distinct) or []]
    label_of = dict(zip(distinct, labels, strict=True))
    return [label_of.get(entry) for entry in entries]


def _tidy_label(label: Id) -> Label:
    """Spellings that look the same are one class."""
    return (normalize("NFC", " ".join(label.split())) or None) if isinstance(label, str) else label


def to_weights(source: Source, entries: Sequence[Any] | Array | None) -> Array | None:
    if entries is None:
        return None
    weights = np.array(entries, np.float64)
    if (bad := np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))).size:
        raise source.error(
            "bad_weights",
            f"has the weight {quoted(weights[bad[0]])} at row {bad[0]} (counting from 0). "
            "Weights must be 0 or more.",
        )
    return weights


def as_written(texts: list[str]) -> list[Any]:
    """Integers if that loses nothing, as it would for `007`; else the texts."""
    joined = "\n".join(texts) + "\n"
    # pandas writes whole numbers as 1.0 once a column has had a gap.
    if joined.count(".0\n") == len(texts):
        joined = joined.replace(".0\n", "\n")
    if _INTEGERS.fullmatch(joined) and joined.count("\n") == len(texts):
        return list(map(int, joined.split()))
    return texts


def labels_as_written(texts: list[str]) -> list[Any]:
    known = [text for text in set(texts) if text not in _UNKNOWN]
    numbers = as_written(known)
    if not numbers or isinstance(numbers[0], str):
        return texts
    return list(map(dict(zip(known, numbers, strict=True)).get, texts))


def _plain(entry: Any) -> Id:
    if isinstance(entry, bytes):
        return entry.decode(errors="backslashreplace")
    if entry is None or entry != entry:
        return ""
    whole = type(entry) is int or (isinstance(entry, float) and entry.is_integer())
    return int(entry) if whole and abs(entry) < 1 << 63 else str(entry)
