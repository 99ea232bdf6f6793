"""A faulty or ambiguous table is refused with its place and remedy, never read wrongly."""

import pytest

ROWS = "".join(f"{row}.5,{row}.25,-{row}.75\n" for row in range(1, 7))
NAMED = "".join(f"n{row},{line}\n" for row, line in enumerate(ROWS.split()))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty_file"),
        ("x,y,z\n", "no_numbers"),
        ("a\nb\nc\n", "no_numbers"),
        (ROWS + "1,2,1e999\n", "'1e999' at line 7"),
        (ROWS + "1,2,#DIV/0!\n", "'#DIV/0!' at line 7"),
        (ROWS + "1,about 2,3\n", "not_a_number: data.csv has 'about 2' at line 7"),
        (ROWS + "1,2\n", "2 cells on line 7, where 3 are expected"),
        (ROWS + "1,2,3,4\n" + ROWS, "4 cells on line 7"),
        (ROWS + "x,y,z\n" + ROWS, "'x' at line 7"),
        ("1.5,2.5\n" + ROWS, "2 cells on line 1"),
        ("1.5,oops,3.5\n" + ROWS, "'oops' at line 1"),
        (NAMED + "last\n", "1 cells on line 7"),
        (NAMED + '"open,1,2,3\n' + NAMED, "opens a quote on line 7"),
        ("x;y\n1,5;2,5\n3.5;4,5\n", "`decimal`"),
        ("x,share\n1.5,12%\n2.5,40%\n", "values like '12%' in column 'share'"),
        ("a,[0.1,0.2,0.3]\nb,[0.4,0.5,0.6]\n", "values like '"),
        ("1 1:0.5 2:0.25\n0 1:0.1 2:0.7\n", "values like '1:0.5'"),
        ('id,v\na,"[1, 2]"\nb,"[1, 2]"\nc,"[1]"\n', "1 values at line 4"),
        ("id,v\na,[0.1 0.2 ... 0.9]\nb,[0.1 0.2 ... 0.8]\n", "'...' at line 2"),
        ("x,y\n1,5,2,5\n3,5,4,5\n", "2 names on line 1 but 4 cells on line 2"),
        ("0,52,-1,05\n0,025,2,3\n", "decimal commas on line 1"),
        ("x,y,z\n" + "1.5,2 kg,3 kg\n" * 2 + ROWS, "line 2"),
        ("x,y\n1.5,<LOD\n2.5,<LOD\n3.5,2\n", "'<LOD' at line 2"),
        ("9\n" + ROWS, "starts with the count 9, but has 6 rows"),
        ("a b\nc d\ne f g\nh i\n", "3 cells on line 3"),
        ("a,b\nc,\ne,f\n", "lacks a name in row 1"),
        ("<!DOCTYPE html>\n<p>404</p>", "a web page"),
        (b"\x80\x04\x95", "pickle"),
    ],
)
def test_faults_are_named(refusal, text, message):
    assert message in refusal(text)


@pytest.mark.parametrize(
    ("text", "setting", "first_row"),
    [
        ("1,234\t2,345\n3,456\t4,567\n", {"decimal": "."}, [1234, 2345]),
        ("1.234;817\n3.456;20\n", {"decimal": ","}, [1234, 817]),
        ("0,1,2\n7,3,9\n4,4,1\n", {"header": True}, [7, 3, 9]),
        ("0,1,2\n7,3,9\n4,4,1\n", {"header": False}, [0, 1, 2]),
        ("height\n1,5\n2,25\n", {"separator": ";"}, [1.5]),
        ("Results, final\n" + ROWS, {"skip_rows": 1}, [1.5, 1.25, -1.75]),
        ('a,b\n"[1,2]","[3,4]"\n"[1,2]","[5,6]"\n', {"key": "b"}, [3, 4]),
        (NAMED + "Total,700,800,900\n", {"row_limit": 6}, [1.5, 1.25, -1.75]),
    ],
)
def test_an_ambiguous_file_names_the_setting_that_settles_it(
    read, refusal, text, setting, first_row
):
    message = refusal(text)
    assert message.startswith("ambiguous_file")
    assert f"`{next(iter(setting))}" in message
    assert read(text, **setting)[0].values[0].tolist() == first_row


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"id_column": "nome"}, "no column 'nome'. Set `id_column` from 'id', 'x', 'y', 'z'"),
        ({"separator": "::"}, "`separator`"),
        ({"encoding": "klingon"}, "`encoding`"),
        ({"encoding": "zlib"}, "`encoding`"),
        ({"weight_column": "z"}, "bad_weights"),
        ({"skip_rows": 99}, "`skip_rows`"),
    ],
)
def test_wrong_options_are_named(refusal, options, message):
    assert message in refusal("id,x,y,z\n" + NAMED, **options)


def test_a_row_limit_stops_before_a_later_fault(read):
    assert read(ROWS + "1,2\n", row_limit=6)[0].rows == 6
