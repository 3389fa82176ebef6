"""Tables, truth files and cost matrices: each reads as what was saved, or is refused."""

import csv
import io

import pytest
from commands import command, refused
from hypothesis import given, settings
from hypothesis import strategies as st
from seastare.pipeline.errors import InputError
from seastare.stages.assess.table import read_table
from seastare.stages.classify.hrrp.costs import read_costs
from seastare.stages.classify.hrrp.dataset import read_profiles
from seastare.stages.ingest.truth import Presence, read_truth

THOUSANDS = 'range,speed,class\n"950",0,a\n"1,200",1,b\n"870",2,a\n"15,400",3,b\n'
AMOUNTS = st.sampled_from([0.5, 1.25, 1.125, 7, 12.375, 950, 1200, 15_400, 1234.5, 2_000_000])
many = settings(max_examples=200, deadline=None, derandomize=True)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "t.csv"


def test_a_column_that_may_hold_thousands_needs_the_option(path):
    path.write_text(THOUSANDS)
    message = refused("separability", path, "--label", "class")
    assert "line 3: '1,200' may be 1200 or 1.2" in message and "--decimal" in message
    command("separability", path, "--label", "class", "--decimal", "point", "--measures", "M")
    assert read_table(path, decimal="point").values[:, 0].tolist() == [950, 1200, 870, 15400]
    assert read_table(path, decimal="comma").values[:, 0].tolist() == [950, 1.2, 870, 15.4]


@pytest.mark.parametrize(
    "text", ['x,y\n950,0.5\n"1,200",1\n', "x;y\n950;0,5\n1.200;1\n", "x;y\n950,0;0\n1.200;1\n"]
)
def test_other_values_show_the_decimal_mark(path, text):
    path.write_text(text)
    assert read_table(path).values[:, 0].tolist() == [950, 1200]


def test_a_first_row_that_counts_up_is_data_if_its_class_recurs(path):
    path.write_text("0,1,a\n0.5,2,b\n1.5,3,a\n")
    assert read_table(path, "2").labels.tolist() == [*"aba"]


def test_a_column_has_one_decimal_mark(path):
    path.write_text("x;y\n1.5;1\n2,5;2\n3.5;3\n")
    with pytest.raises(InputError, match="line 3"):
        read_table(path)


@pytest.mark.parametrize("corner", [",", ""])
def test_row_numbers_from_pandas_or_r_are_no_feature(path, corner):
    header = ",".join(f"c{k}" for k in range(8))
    rows = "".join(f"{n},{'0.5,' * 8}{kind}\n" for n, kind in enumerate("abab", 1))
    path.write_text(f"{corner}{header},ship\n{rows}")
    profiles = read_profiles(path)
    assert profiles.values.shape == (4, 8) and profiles.labels.tolist() == [*"abab"]


def test_a_truth_cell_may_have_a_decimal_comma(path):
    path.write_text('file;start;stop;cells\na.npy;0,0;0,6;2,0\na.npy;1,0;2,0;"6,7"\n')
    assert read_truth(path) == {"a.npy": [Presence(0, 0.6, (2,)), Presence(1, 2, (6, 7))]}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file;start;stop;cells\na;0;6;2,0\n", "one cell or two"),
        ("file;start;stop;cells\na;0;1,200;2\n", "--decimal"),
        ("file,start,stop,cells,afected\na,0,1,2,3\n", "mistyped for affected"),
        ('file,start,stop,cells,target\na,0,1,2,"buoy\na,1,2,3,buoy\n', "never closed"),
    ],
)
def test_truth_in_doubt_is_refused(path, text, cause):
    path.write_text(text)
    with pytest.raises(InputError, match=cause):
        read_truth(path)


@st.composite
def saved(draw, header, rows):
    """As a spreadsheet in some country saves them, and whether their numbers are the plainest."""
    point, group = draw(st.sampled_from([(".", ""), (",", ""), (".", ","), (",", "."), (",", " ")]))
    separator = draw(st.sampled_from(";" if group == "." else ",;\t|"))
    style = draw(st.sampled_from(["_.10g", "_.3f"]))
    local = str.maketrans({".": point, "_": group})
    rows = [
        [cell if isinstance(cell, str) else format(cell, style).translate(local) for cell in row]
        for row in rows
    ]
    header = [*map(draw(st.sampled_from([str, str.upper, " {} ".format])), header)]
    blank = [""] * len(header)
    above = draw(st.sampled_from([[], [["Trial, May 2026"], []], [["Trial", *blank[1:]], blank]]))
    below = draw(st.sampled_from([[], [blank, blank]]))
    text = io.StringIO()
    quoting = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
    writer = csv.writer(text, delimiter=separator, quoting=quoting)
    writer.writerows([*above, header, *rows, *below])
    is_plain = (point, group) == (".", "") and separator != ";"
    return draw(st.sampled_from(["", "\ufeff"])) + text.getvalue(), is_plain


def check(folder, data, header, rows, read, expected):
    text, is_plain = data.draw(saved(header, rows))
    path = folder.getbasetemp() / "saved.csv"
    path.write_text(text, newline="")
    try:
        assert read(path) == expected
    except InputError as error:
        assert not is_plain and "--decimal" in str(error)


@many
@given(st.lists(st.tuples(AMOUNTS, AMOUNTS, st.sampled_from("ab")), min_size=2), st.data())
def test_any_saved_table_reads_back_equal_or_is_refused(tmp_path_factory, rows, data):
    def read(path):
        table = read_table(path, "kind")
        return [(*row, kind) for row, kind in zip(table.values.tolist(), table.labels, strict=True)]

    check(tmp_path_factory, data, ["x", "y", "kind"], rows, read, rows)


@many
@given(st.lists(st.tuples(AMOUNTS, AMOUNTS, st.integers(0, 99)), min_size=1), st.data())
def test_any_saved_truth_reads_back_equal_or_is_refused(tmp_path_factory, stays, data):
    truth = [Presence(start, start + span, (cell, cell + 1)) for start, span, cell in stays]
    listed = data.draw(st.sampled_from(["{} {}", "{}-{}", "{}, {}"]))
    rows = [["a.npy", row.start_s, row.stop_s, listed.format(*row.cells)] for row in truth]
    header = ["file", "start", "stop", "cells"]
    check(tmp_path_factory, data, header, rows, read_truth, {"a.npy": truth})


@many
@given(st.lists(AMOUNTS, min_size=6, max_size=6), st.permutations(range(3)), st.data())
def test_any_saved_costs_read_back_equal_or_are_refused(tmp_path_factory, amounts, order, data):
    classes = data.draw(st.sampled_from([["buoy", "small boat", "ship"], ["0", "1", "2"]]))
    costs = [[0, *amounts[:2]], [amounts[2], 0, amounts[3]], [*amounts[4:], 0]]
    header = [data.draw(st.sampled_from(["", "true"])), *(classes[k] for k in order)]
    rows = [[name, *(row[k] for k in order)] for name, row in zip(classes, costs, strict=True)]

    def read(path):
        return read_costs(str(path), classes).tolist()

    check(tmp_path_factory, data, header, rows, read, costs)
