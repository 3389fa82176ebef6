"""Recordings as text: each reads as what was saved, or is refused with the cause."""

import gzip
import zipfile
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from seastare.pipeline.errors import InputError
from seastare.tools import api
from support import noise, seastare, summary

CUBE = np.round((noise(200, 4) * 30).view("f4")).view("c8") / 4
ROWS = [[f"{value:g}" for value in row] for row in CUBE.view("f4")]
NAMES = "I0,Q0,I1,Q1,I2,Q2,I3,Q3"
ONE = [row[:2] for row in ROWS]
PULSES = np.arange(len(CUBE))
# Five seconds are lost half way.
GAPPED = PULSES + 5000 * (PULSES >= 100)


def text_of(rows, mark=",", ending="\n", decimal="."):
    return "".join(mark.join(map(str, row)).replace(".", decimal) + ending for row in rows)


def beside(*columns, rows=ROWS):
    return [[*first, *row] for *first, row in zip(*columns, rows, strict=True)]


def picked(order):
    return [[row[k] for k in order] for row in ROWS]


def by_sample(pulses=PULSES):
    return [
        [pulse, cell, *row[2 * cell : 2 * cell + 2]]
        for pulse, row in zip(pulses, ROWS, strict=True)
        for cell in range(4)
    ]


@pytest.fixture
def opened(tmp_path):
    def open_text(header, rows, **options):
        (tmp_path / "a.csv").write_text(f"{header}\n{text_of(rows)}")
        return api.open_recording(tmp_path / "a.csv", **options)

    return open_text


def pulses_of(recording):
    return [pulse for block in recording.blocks(33) for pulse in range(block.pulse, block.stop)]


@pytest.mark.parametrize(
    "text",
    [
        text_of(ONE, " "),
        text_of(ONE, "   ", "  \n"),
        text_of(ONE, ", ", "\r\n"),
        text_of(ONE, "\t", decimal=","),
        text_of(ONE, ";", ";\r\n", ","),
        text_of(ONE, " ", decimal=","),
        "\ufeffI,Q\r\n" + text_of(ONE, ",", "\r\n\r\n"),
        "Sea trial, 3 May\n2026\n\nI;Q\n" + text_of(ONE, ";"),
        "PRF,1000\nI,Q\nV,V\n" + text_of(ONE),
        "Sea trial,\n,\n" + text_of(ONE),
        "I,Q\n-,-\n" + text_of(ONE),
        "0,1\n" + text_of(ONE),
        text_of([[f"({x[1:]})" if x[0] == "-" else x for x in row] for row in ONE]),
        "# real imag\n" + text_of(ONE, " "),
        "I,Q,note\n" + text_of(ONE[:9], ",", ",fine\n") + text_of(ONE[9:]),
        "Q,I\n" + text_of(picked([1, 0])),
        "time,In-phase,Quadrature\n" + text_of(beside(PULSES, rows=ONE)),
        text_of(beside(PULSES, rows=ONE)),
        "I,Q\n" + text_of(ONE[:90]) + "I,Q\n" + text_of(ONE[90:]),
        "".join(f'"{i.replace(".", ",")}","{q.replace(".", ",")}"\n' for i, q in ONE),
        "".join(f"{i}+{q}i\n" for i, q in ONE),
    ],
    ids=lambda text: repr(text[:16]),
)
def test_text_as_people_save_it(tmp_path, text):
    (tmp_path / "a.CSV").write_text(text, newline="")
    (tmp_path / "a.txt.gz").write_bytes(gzip.compress(text.encode()))
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.dat", text)
    for name in ("a.CSV", "a.txt.gz", "a.zip"):
        samples = api.open_recording(tmp_path / name, prf_hz=1000).read()
        np.testing.assert_array_equal(samples, CUBE[:, :1])


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("I,Q,I,Q,I,Q,I,Q", ROWS),
        ("I,Q,I.1,Q.1,I.2,Q.2,I.3,Q.3", ROWS),
        (NAMES.replace("Q1", "Q 1"), ROWS),
        ("I1,Q1,I0,Q0,Q3,I3,I2,Q2", picked([2, 3, 0, 1, 7, 6, 4, 5])),
        ("re10,re11,re8,re9,im10,im11,im8,im9", picked([4, 6, 0, 2, 5, 7, 1, 3])),
        ("pulse,cell,I,Q", by_sample()),
        ("sweep,gate,real,imag", sorted(by_sample(), key=lambda row: -row[1])),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_cell_is_found_in_its_place(opened, header, rows):
    np.testing.assert_array_equal(opened(header, rows, prf_hz=1000).read(), CUBE)


@pytest.mark.parametrize("spelling", ["nan", "", "NA"])
@pytest.mark.parametrize("dead_pulses", [150, 200])
def test_a_dead_cell_keeps_its_place(opened, spelling, dead_pulses):
    dead = [[*row[:2], spelling, spelling, *row[4:]] for row in ROWS[:dead_pulses]]
    samples = opened("", dead + ROWS[dead_pulses:], prf_hz=1000).read()
    assert samples.shape == CUBE.shape and np.isnan(samples[:dead_pulses, 1]).all()
    np.testing.assert_array_equal(samples[:, [0, 2, 3]], CUBE[:, [0, 2, 3]])


def test_slow_clutter_in_a_wide_file_is_not_taken_for_a_time_column(opened):
    slow = np.exp(2j * np.pi * (PULSES[:, None] / 200 - 0.45 + np.zeros(400))).astype("c8")
    np.testing.assert_array_equal(opened("", slow.view("f4"), prf_hz=1000).read(), slow)


def test_pointing_gives_the_bearing(opened):
    rows = beside(PULSES / 1000, np.where(PULSES < 150, 128.0, 200.0), [0.5] * 200)
    recording = opened("time,azimuth,elevation,a,b,c,d,e,f,g,h", rows, prf_hz=1000)
    np.testing.assert_array_equal(recording.read(), CUBE)
    assert recording.stream.bearing_deg == 128
    assert recording.contents.changes == ((150, {"bearing_deg": 200}),)


START = datetime(2024, 1, 1, 10, tzinfo=UTC)


@pytest.mark.parametrize(
    ("name", "times", "start"),
    [
        ("time", GAPPED / 1000, None),
        ("Time (ms)", GAPPED, None),
        ("unix_time", START.timestamp() + GAPPED / 1000, START),
        ("utc", [(START + timedelta(milliseconds=n)).isoformat() for n in GAPPED.tolist()], START),
    ],
    ids=["seconds", "milliseconds", "unix", "iso"],
)
def test_times_give_the_prf_the_gaps_and_the_start(opened, name, times, start):
    recording = opened(f"{name},{NAMES}", beside(times))
    assert (recording.stream.prf_hz, recording.stream.start_time) == (1000, start)
    assert pulses_of(recording) == GAPPED.tolist()
    np.testing.assert_array_equal(recording.read()[GAPPED], CUBE)


def test_pulse_numbers_give_the_gaps(opened):
    for header, rows in ("", beside(GAPPED)), ("pulse,cell,I,Q", by_sample(GAPPED)):
        assert pulses_of(opened(header, rows, prf_hz=1000)) == GAPPED.tolist()


@pytest.mark.parametrize("prf_hz", [600, 800, 1500, 5000])
def test_rounded_times_are_not_gaps(opened, prf_hz):
    recording = opened(f"time,{NAMES}", beside(np.round(PULSES / prf_hz, 3)), prf_hz=prf_hz)
    assert pulses_of(recording) == PULSES.tolist()


def test_empty_rows_are_lost_pulses_and_a_replay_says_so(opened, tmp_path):
    rows = ROWS * 3 + [[""] * 8] * 60 + ROWS * 3
    assert pulses_of(opened(NAMES, rows, prf_hz=1000)) == [*range(600), *range(660, 1260)]
    said = seastare("replay", tmp_path / "a.csv", "--prf", 1000, "--out", tmp_path / "out").stderr
    assert "I0/Q0" in said and "60 pulses missing" in said
    assert summary(tmp_path / "out")["pulses_dropped"] == 60


POLAR = np.dstack([np.abs(CUBE), np.angle(CUBE)]).reshape(200, 8)
DECIBELS = np.dstack([20 * np.log10(np.abs(CUBE) / 5 + 0.01), np.angle(CUBE, True)]).reshape(200, 8)


@pytest.mark.parametrize(
    ("header", "rows", "cause"),
    [
        ("amp0,amp1,amp2,amp3", np.abs(CUBE), "not I and Q"),
        ("magnitude,phase", POLAR[:, :2], "not I and Q"),
        ("", np.abs(CUBE), "like an amplitude"),
        ("", POLAR, "like an amplitude"),
        ("", DECIBELS, "an angle"),
        ("", beside([128] * 200, [0.5] * 200), "--columns"),
        ("", by_sample(), "--columns"),
        (NAMES.replace("Q1", "O1"), ROWS, "'O1' is neither I nor Q"),
        (NAMES.replace("Q3", "Q2"), ROWS, "no partner"),
        ("I0,Q0,I1,Q1,I2,Q2,I5,Q5", ROWS, "not evenly numbered"),
        ("pulse,cell,I,Q", by_sample()[:-1], "one row for every pulse"),
        (f"time,{NAMES}", beside(PULSES % 150 / 1000), "line 152: 'time' does not advance"),
        (NAMES, ROWS[:50] + [[]] * 60 + ROWS[50:], "line 52: these blank lines"),
        ("I,Q", [*ONE, [1, "oops"]], "line 202: 'oops' is not a number"),
        ("I,Q", [*ONE, [1]], "line 202: 1 values"),
        ("I,Q", [*ONE, [1, 2, 3]], "line 202: 3 values"),
        ("I,Q", [*ONE, [1, '"2,5"']], "line 202: '2,5' is in a column that has a decimal point"),
        ("#DIV/0!,1", ONE, "line 1"),
        ("1,?", ONE, "line 1"),
        ("", picked([0]), "real-valued"),
        ("nothing here", [], "no rows of numbers"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_in_doubt_is_refused_with_its_cause(opened, header, rows, cause):
    with pytest.raises(InputError, match=cause):
        opened(header, rows, prf_hz=1000)


def test_columns_settles_a_doubt(opened):
    pointed = opened("", beside([128] * 200, [0.5] * 200), prf_hz=1000, columns="bearing,skip,i,q")
    by_samples = opened("", by_sample(), prf_hz=1000, columns="pulse,cell,i,q")
    assert pointed.stream.bearing_deg == 128
    np.testing.assert_array_equal([pointed.read(), by_samples.read()], [CUBE, CUBE])


@pytest.mark.parametrize("unit", [b"1,", b"7", b"\n"])
def test_a_gigabyte_line_is_refused_from_its_start(tmp_path, unit):
    (tmp_path / "a.gz").write_bytes(gzip.compress(unit * (10_000_000 // len(unit))) * 100)
    with pytest.raises(InputError, match="The limits are 8,000,000"):
        api.open_recording(tmp_path / "a.gz")


@st.composite
def layouts(draw):
    """The text of the cube in some layout, and whether that layout leaves nothing in doubt."""
    names = draw(
        st.sampled_from(["I{},Q{}", "re_{},im_{}", "cell {} real,cell {} imag", "I,Q", ""])
    )
    mark = draw(st.sampled_from(",;\t|" if " " in names else ",;\t| "))
    order = draw(st.permutations(range(8))) if "{" in names else range(8)
    header = ",".join(names.format(cell, cell) for cell in range(4)).split(",")
    header = [header[k] for k in order] if names else []
    style = draw(st.sampled_from(["{:g}", "{:.3f}", "{:.6e}", "{:+.2f}"]))
    rows = [[style.format(row[k]) for k in order] for row in CUBE.view("f4").tolist()]
    extras = {"time": PULSES / 1000, "pulse": PULSES + 1, "azimuth": [128.5] * 200}
    extras |= {"temperature": 20 + PULSES % 3, "note": ["ok"] * 200}
    chosen = draw(st.lists(st.sampled_from(list(extras)), unique=True, max_size=3))
    for name in chosen:
        at = draw(st.sampled_from([0, len(rows[0])]))
        header = [*header[:at], name, *header[at:]] if names else []
        rows = [[*row[:at], str(x), *row[at:]] for row, x in zip(rows, extras[name], strict=True)]
    if draw(st.booleans()):
        rows = [[cell.replace(".", ",") for cell in row] for row in rows]
    if draw(st.booleans()) or mark == ",":
        rows = [[f'"{cell}"' if "," in cell else cell for cell in row] for row in rows]
    title = draw(st.sampled_from(["", "Sea trial, 3 May\n\n", "# gain 20\n"]))
    ending = draw(st.sampled_from(["\n", "\r\n", "\n\n", f"{mark}\n"]))
    return title + text_of([header] * bool(header) + rows, mark, ending), bool(names or not chosen)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(layouts())
def test_any_layout_reads_back_equal_or_is_refused(tmp_path_factory, layout):
    text, is_plain = layout
    path = tmp_path_factory.getbasetemp() / "layout.csv"
    path.write_text(text, newline="")
    try:
        samples = api.open_recording(path, prf_hz=1000).read()
    except InputError:
        assert not is_plain
    else:
        np.testing.assert_array_equal(samples, CUBE)
