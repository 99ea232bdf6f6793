import numpy as np
import pytest

from cospace_core.data.columns import axis_order, column_order, shared_columns, take_columns
from cospace_core.data.table import Table
from cospace_core.errors import InputError


def tables(*sides):
    names = [side.split() for side in sides]
    return {f"t{at}": Table(np.eye(len(it)), column_names=it) for at, it in enumerate(names)}


def test_any_number_of_tables_use_the_names_that_all_have():
    given = tables("a b c d d", "e C d b", "c d b f")
    indices, note = shared_columns(given)
    kept = [take_columns(given[name], order).column_names for name, order in indices.items()]
    assert kept == [["c", "b"], ["C", "b"], ["c", "b"]]
    assert "Only the 2 columns" in note
    assert "3 of t0's ('a', 'd', 'd')" in note


@pytest.mark.parametrize(
    "sides", [("a b", "a b"), ("a b", "c d"), ("V1 V2 V3", "V1 V2"), ("0 1", "1 0")]
)
def test_names_that_say_nothing_leave_the_columns_in_place(sides):
    assert shared_columns(tables(*sides)) == ({"t0": None, "t1": None}, None)


@pytest.mark.parametrize("sides", [("a b c", "a x y"), ("a a b", "b a a")])
def test_too_few_or_repeated_names_are_refused(sides):
    with pytest.raises(InputError, match="cannot be paired by name"):
        shared_columns(tables(*sides))


def test_only_axes_are_paired_without_being_asked():
    assert axis_order(tables("y x z", "X Y Z")).indices["t0"].tolist() == [1, 0, 2]
    assert axis_order(tables("b a", "a b")).indices["t0"] is None


def test_a_model_picks_its_columns_out_of_more():
    assert column_order(list("cab"), list("bc"), ("x", "y"), subset=True).tolist() == [2, 0]
