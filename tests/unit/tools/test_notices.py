import logging
import re
import sys

from seastare.tools.cli import main
from seastare.tools.notices import log, logging_to_stderr, say, warn


def test_a_log_has_the_time_and_level_on_every_line(capsys):
    with logging_to_stderr():
        say("100% one\ntwo")
        warn("three")
    stamp = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z"
    entries = re.findall(rf"^{stamp} (.*)$", capsys.readouterr().err, re.M)
    assert entries == ["INFO 100% one", "INFO two", "WARNING three"]


def test_a_terminal_gets_plain_text(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with logging_to_stderr():
        warn("plain")
    assert capsys.readouterr().err == "plain\n"


def test_a_refusal_is_one_plain_line(capsys):
    assert main(["info", "none.npz"]) == 2
    assert capsys.readouterr().err == "seastare: none.npz: no such file\n"


def test_a_program_with_handlers_gets_the_records(capsys, caplog):
    with caplog.at_level(logging.INFO, "seastare"):
        say("a note")
    assert caplog.record_tuples == [("seastare", logging.INFO, "a note")]
    assert capsys.readouterr().err == ""


def test_a_program_with_no_handlers_sees_notices_down_to_its_level(capsys, monkeypatch):
    monkeypatch.setattr(log, "hasHandlers", lambda: False)
    say("seen")
    monkeypatch.setattr(log, "level", logging.WARNING)
    say("hidden")
    warn("seen too")
    assert capsys.readouterr().err == "seen\nseen too\n"
