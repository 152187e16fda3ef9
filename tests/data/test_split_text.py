"""The kernel that splits text gives what polars and the general rules give, and what `float` does."""

import pickle
import random

import numpy as np
import pytest

from sepset.data import code_table, read_table
from sepset.data.cells import split_text
from sepset.data.cells.free_text import are_free_text
from sepset.data.cells.searching import holds
from sepset.data.cells.spelling import Markers
from sepset.data.cells.split_text import SplitColumn, SplitText
from sepset.data.readers.files import open_table
from sepset.data.readers.layout import FileOptions
from sepset.errors import DataError
from sepset.runtime.notices import holding_notices

ODD_CELLS = [
    *("", "NA", "?", ".", " ", "-", "x", "inf", "1e400", "1e", "-0", "+1", "007", "00.5", "5.", ".5", "1.2.3", "1.0"),
    *("9007199254740993", "-9007199254740993", "0.1234567890123456789012", " 5", '"1,5"', '""', '"NA"', '"2"', "é\0"),
    *('a"b', '"a""b"', '"a\nb"', '"', "a\rb", "1,2"),
]


def outcome(path, by_kernel, monkeypatch, **options):
    monkeypatch.setattr("sepset.data.readers.delimited.splitting_pays", lambda size: by_kernel)
    with holding_notices() as told:
        try:
            frame, coded = read_table(path, **options), code_table(path)
            return repr(frame.rows()), frame.schema, coded.states, coded.codes.tolist(), list(map(str, told))
        except DataError as error:
            return str(error)


def column_of(cells):
    return SplitColumn([(SplitText.of("".join(f"{cell};x\n" for cell in cells).encode(), ";", 2), 0)])


@pytest.mark.parametrize("odd", ODD_CELLS, ids=ascii)
def test_a_late_odd_cell_is_read_as_without_the_kernel(tmp_path, monkeypatch, odd):
    at = ODD_CELLS.index(odd)
    rows = [[str(row % 3), str(row / 8), ("lo", "rather high")[row % 2]] for row in range(300)]
    rows[290][:2] = odd, odd
    rows[291][2] = odd
    path = tmp_path / "cases.csv"
    path.write_bytes(("\n", "\r\n")[at % 2].join(map(",".join, [["a", "b", "c"], *rows])).encode())
    monkeypatch.setattr("sepset.data.parts.PART_BYTES", 3000 if at % 3 == 0 else 2**22)
    assert outcome(path, True, monkeypatch) == outcome(path, False, monkeypatch)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("a;b\nkg;m\n" + "".join(f"{row},5;{row % 2}\n" for row in range(30)), {}),
        ("a,b\n" + "".join(f"x{row % 2},{row}\n" for row in range(30)) + "Total,435\n", {}),
        ('"","a","b"\n' + "".join(f'"{row + 1}","x, y",{row % 2}\n' for row in range(300)), {}),
        ("a,b\n" + "".join(f"{row - 99},{row % 2}\n" for row in range(30)), {"missing": -99, "skip_lines": [5]}),
    ],
    ids=["units", "totals", "row names", "options"],
)
def test_layouts_are_read_as_without_the_kernel(tmp_path, monkeypatch, text, options):
    path = tmp_path / "cases.csv"
    path.write_text(text)
    found = outcome(path, True, monkeypatch, **options)
    assert isinstance(found, tuple)
    assert found == outcome(path, False, monkeypatch, **options)


def test_numbers_have_the_bits_that_float_gives():
    draw = random.Random(0)
    cells = ["-0", "-0.0", ".5", "0.000123456789012345678", "1e22", "999999999999999"]
    for _ in range(3000):
        value = draw.choice((-1, 1)) * draw.uniform(1, 10) * 10.0 ** draw.randint(-7, 11)
        halfway = (np.longdouble(value) + np.nextafter(value, np.inf)) / 2
        cells += [repr(value), f"{value:.{draw.randrange(6)}f}", f"{value:.{draw.randrange(17)}E}"]
        cells.append(np.format_float_scientific(halfway, 17, unique=False))
    column = column_of(cells)
    assert column.plain(Markers(), ".") == (0, False, False)
    assert column.numbers().tobytes() == np.array(list(map(float, cells))).tobytes()


def test_labels_that_differ_only_in_the_middle_or_in_length_stay_apart():
    cells = ["a" * size for size in range(1, 40)] + [f"{'a' * at}b{'a' * (30 - at)}" for at in range(31)] + ["a\0"]
    codes, values, _ = column_of(3 * cells).few_values()
    assert [values[code] for code in codes] == 3 * cells


@pytest.mark.parametrize(
    "text", ["a,b\nc\n", "a,b,c\nd\n", "a,b\n\nc,d\n", 'a,"b\nc",d\n', "a\r,b\n", 'a,b"\n', '"a"b"",c\n', 'a""b,c\n']
)
def test_irregular_rows_are_left_to_the_other_parsers(text):
    assert SplitText.of(text.encode(), ",", 2) is None


def test_doubled_quotes_are_split_and_stand_for_one():
    text = SplitText.of(b'"say ""a,b""",""""\r\n"","x"""\r\n', ",", 2)
    assert text.rows(0, 2) == [['say "a,b"', '"'], ["", 'x"']]
    assert [text.series(at).to_list() for at in range(2)] == [['say "a,b"', ""], ['"', 'x"']]


@pytest.mark.parametrize("by_kernel", [True, False])
@pytest.mark.parametrize("rows", [3, 300])
def test_a_missing_mark_with_a_decimal_comma_is_no_number(tmp_path, monkeypatch, by_kernel, rows):
    monkeypatch.setattr("sepset.data.readers.delimited.splitting_pays", lambda size: by_kernel)
    path = tmp_path / "cases.csv"
    path.write_text("a;b\n" + "".join(f"{row},5;x\n" for row in range(rows)) + "-9,9;x\n")
    assert read_table(path, missing="-9,9")["a"].to_list() == [*(row + 0.5 for row in range(rows)), None]


def test_a_part_for_the_kernel_can_be_sent_to_a_worker(tmp_path, monkeypatch):
    monkeypatch.setattr("sepset.data.readers.delimited.splitting_pays", lambda size: True)
    monkeypatch.setattr("sepset.data.parts.PART_BYTES", 500)
    path = tmp_path / "cases.csv"
    path.write_text("a,b\n" + "".join(f"{row},x\n" for row in range(300)))
    parts = pickle.loads(pickle.dumps(open_table(path, FileOptions(), None).parts))
    assert [cell for part in parts for cell in part.read().column(0)] == list(map(str, range(300)))


@pytest.mark.parametrize(
    "odd",
    [
        *(["Zoë"], ["NA", "", '""'], ["NA", "US"], ["*", "**"], ["1", "1.0"], ["name 7"], ["Name 7."], ["Name7"]),
        *([" pad"], ["pad "], ["e\u0301"], ["'=x"], ['"NA"'], [f"{row}.5 kg" for row in range(350)]),
    ],
    ids=lambda odd: ascii(odd[:2]),
)
def test_many_names_are_read_as_by_the_general_rules(tmp_path, monkeypatch, odd):
    path = tmp_path / "cases.csv"
    cells = [*(f"Name {row}" for row in range(300)), *odd, "Last"]
    path.write_text("who,b\n" + "".join(f"{cell},{row % 2}\n" for row, cell in enumerate(cells)), encoding="utf-8")
    found = outcome(path, True, monkeypatch)
    for module in "reading", "coding.labels":
        monkeypatch.setattr(f"sepset.data.{module}.are_free_text", lambda values: False)
    assert found == outcome(path, False, monkeypatch)


def test_names_and_dates_are_free_text_and_prices_are_not():
    assert are_free_text([f"Zoë {row}" for row in range(300)])
    assert are_free_text([f"{1700 + row}-01-31 12:00" for row in range(300)])
    assert not are_free_text([*(f"Zoë {row}" for row in range(50)), *(f"EUR {row}" for row in range(300))])


def test_a_small_file_does_not_wait_for_the_compiler(monkeypatch):
    monkeypatch.setattr(split_text, "_bytes_met", 0)
    monkeypatch.setattr(split_text.splitting.split_columns.dispatch, "is_kept", lambda: False)
    assert not split_text.splitting_pays(50_000)
    assert split_text.splitting_pays(2**30)


@pytest.mark.parametrize("place", [0, 2**17 - 3, 2**17 - 1, 2**17, 2**18 - 4])
def test_a_needle_is_found_wherever_it_stands(place):
    hay = (b'"AN",N"A' * 2**15)[:place], b'"AN",N"A' * ((2**18 - 4 - place) // 8)
    assert holds(b'"NA"'.join(hay), b'"NA"')
    assert not holds(b",".join(hay), b'"NA"')


def test_many_labels_that_are_kept_have_their_states_in_order(tmp_path):
    path = tmp_path / "cases.csv"
    towns = 3 * [f"town {row}" for row in reversed(range(300))]
    path.write_text("who,town\n" + "".join(f"p{row},{town}\n" for row, town in enumerate(towns)))
    with holding_notices():
        table = code_table(path)
    assert (table.identifiers, table.states) == (("who",), (tuple(towns[299::-1]),))
    assert [table.states[0][code] for code in table.codes[0]] == towns
