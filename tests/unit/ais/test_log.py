import gzip
import math
from datetime import UTC, datetime

import pytest
from seastare.pipeline.errors import InputError
from seastare.stages.ais import log
from seastare.stages.ais.decoding import Decoder
from seastare.stages.ais.lines import checksum
from seastare.stages.ais.log import AisLog, check_log, read_log
from support import data

SENTENCE = "!AIVDM,1,1,,B,13aGua?P00PHfERNFruh0?vN289E,0*35"
AT_S = datetime(2014, 4, 5, 20, 2, 55, tzinfo=UTC).timestamp()


def sealed(body, start="$", end=""):
    return f"{start}{body}*{checksum(body):02X}{end}"


def tagged(body):
    return sealed(body, "\\", "\\")


def rmc(hhmmss, status="A"):
    return sealed(f"GPRMC,{hhmmss}.00,{status},5310.8,N,00525.7,E,0.0,,050414,,,D")


def written(folder, text):
    (folder / "ais.log").write_bytes(text.encode())
    return folder / "ais.log"


@pytest.mark.parametrize(
    "form",
    [
        tagged(f"s:2573535,c:{AT_S:.0f}") + "{}",
        tagged(f"c:{AT_S:.0f}000") + tagged("s:mast") + "{}",
        "UdPbC\0" + tagged(f"c:{AT_S:.0f}") + "{}",
        f"{AT_S:.0f} {{}}",
        f"{AT_S:.3f}\t{{}}",
        f"{AT_S:.0f}000;N;{{}}",
        f"{{}},{AT_S:.0f}",
        f"{{}},s23356,d-085,T38.3,r003669953,b003669953,{AT_S:.0f}",
        "2014-04-05T20:02:55Z {}",
        "\ufeff2014-04-05T22:02:55.000+02:00,{}",
        "2014-04-05 15:02:55-0500 {}",
        "[2014-04-05 20:02:55,000] {}",
        'Mast receiver\ntime,sentence\n"2014/04/05 20:02:55","{}"',
        "{} 05.04.2014 20:02:55",
        "4/5/2014 8:02:55 PM {}",
        "05/04/14;20:02:55;{}",
        "20140405T200255Z {}",
        "{},20140405200255",
        "20:02:55 {}",
        "2014-04-05 22:02:55 CEST {}",
        "Sat Apr  5 16:02:55 EDT 2014 {}",
        "05-Apr-2014 20:02:55 {}",
        "20:02:55 marina 2 estuary {}",
        "2014-04-05 20:02:55\n{}",
        f"{rmc(200254)}\r\n{{}}\r\n{rmc(200255)}",
        f"{rmc(200255)}\r{{}}\r{rmc('000000', 'V')}\r{rmc(230000)}",
        f"{{}}\n{sealed('GPZDA,200255.00,05,04,2014,00,00')}",
        f"{sealed('PGHP,1,2014,4,5,20,2,55,0,219,219,2190047,1,35')}\n{{}}",
        f"2014-04-05 22:02:54 {rmc(200254)}\n2014-04-05 22:02:55 {{}}",
        f"# a comment\n\n{AT_S:.0f} {{}}\n\n",
    ],
)
def test_the_ways_in_which_a_log_keeps_time(tmp_path, form):
    path = written(tmp_path, form.format(SENTENCE))
    assert list(read_log(path, AT_S - 5000)) == [(AT_S, AT_S, SENTENCE)]


@pytest.mark.parametrize(
    "day", ["Apr 3", "3 April 2014", "2014-Apr-03", "April 3, 2014", "03APR14"]
)
def test_a_month_may_be_named(tmp_path, day):
    [heard] = read_log(written(tmp_path, f"{day} 20:02:55 {SENTENCE}"), AT_S)
    assert heard.heard_s == AT_S - 2 * 86_400


@pytest.mark.parametrize(("hours", "first_h"), [(range(24), -20), (range(21, 30), 1)])
def test_a_log_with_no_dates_is_put_on_the_day_of_the_pulses(tmp_path, hours, first_h):
    path = written(tmp_path, "".join(f"{hour % 24}:02:55 {SENTENCE}\n" for hour in hours))
    since_h = [(heard.heard_s - AT_S) / 3600 for heard in read_log(path, AT_S)]
    assert since_h == list(range(first_h, first_h + len(hours)))


def test_a_part_with_no_time_has_that_of_the_one_before(tmp_path):
    text = f"{tagged(f'g:1-2-7,c:{AT_S:.0f}')}{SENTENCE}\n{tagged('g:2-2-7')}{SENTENCE}\n"
    path = tmp_path / "ais.log.gz"
    path.write_bytes(gzip.compress(f"{text}{AT_S + 9:.0f} {SENTENCE}".encode()))
    assert [heard.due_s - AT_S for heard in read_log(path, AT_S)] == [0, 0, 9]


def test_a_log_is_taken_in_order_and_never_early_however_long_it_is(tmp_path, monkeypatch):
    monkeypatch.setattr(log, "BATCH", 2)
    offsets = [9, 3, -5000, 3, 90_000, -20, 3, 1]
    source = AisLog(written(tmp_path, "".join(f"{AT_S + s:.0f} {SENTENCE}\n" for s in offsets)))
    taken = [[heard.due_s - AT_S for heard in source.take(AT_S + now)] for now in (0, 2, 8, 60)]
    assert taken == [[-20], [1], [3, 3, 3], [9]]
    assert "nothing until 2014-04-06" in source.why_silent()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"{SENTENCE}\n", "does not say when"),
        (
            f"{AT_S - 3600:.0f} {SENTENCE}\n",
            "runs from 2014-04-05T19:02:55.*nothing for the pulses",
        ),
        (f"{rmc(200255)}\nMMSI,LAT,LON\n", "holds no AIS sentences"),
        ("", "holds no AIS sentences"),
    ],
)
def test_a_log_that_cannot_serve_is_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        check_log(written(tmp_path, text), AT_S, AT_S + 100)


def test_a_yachts_log_decodes_and_its_damage_is_counted(tmp_path):
    def counts(path):
        decoder = Decoder()
        reports = [decoder.decode(heard) for heard in read_log(path, AT_S)]
        decoder.give_up_parts(math.inf)
        placed = {each.mmsi for each in reports if each and each.position}
        names = {each.particulars.name for each in reports if each and each.particulars}
        assert len(placed) > 100
        assert {"BRU 48 ADRIAAN", "ROAN", "PLATFORM L9"} <= names
        return decoder.sentences, decoder.bad

    whole = data("ais/harbour.nmea")
    assert counts(whole) == (703, 0)
    lines = whole.read_text().splitlines()
    lines[0] = lines[0].replace("13a", "14a")
    lines[1] = lines[1][:30]
    lines[2] = "\x7f\x03 noise"
    del lines[9]  # the first of two parts
    assert counts(written(tmp_path, "\n".join(lines))) == (702, 4)
