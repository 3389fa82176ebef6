"""A line of NMEA 0183, as a receiver sends it or a logger keeps it."""

import re
from functools import reduce
from operator import xor
from typing import NamedTuple

from .stamps import Stamp, stamp_in, time_told_by

# A sentence has at most 82 characters, and its tag blocks and time some more.
MAX_LINE_CHARACTERS = 1024
SENTENCE = re.compile(r"[!$][A-Z][A-Z0-9]{2,7},[^!$*\\]*\*[0-9A-Fa-f]{2}")
_TAG_BLOCK = re.compile(r"\\([^\\*]*)\*([0-9A-Fa-f]{1,2})\\")
# What is left of a sentence that was cut short or garbled.
_REMNANT = re.compile(r"[!$][A-Z]{2}")
# In the tag block of a run's own log: when a sentence that came late was first used.
_TAKEN = re.compile(r"\bt:taken (\d{13})\b")


class Heard(NamedTuple):
    """A `sentence` received at the Unix time `heard_s`, which may be used from `due_s` on."""

    due_s: float
    heard_s: float
    sentence: str

    def as_line(self) -> str:
        """For a log, with a tag block. `parse_line` reads the same back."""
        tags = f"c:{round(1000 * self.heard_s)}"
        if self.due_s != self.heard_s:
            tags += f",t:taken {round(1000 * self.due_s)}"
        sentence = self.sentence if SENTENCE.fullmatch(self.sentence) else "!AIVDM"
        return f"\\{tags}*{checksum(tags):02X}\\{sentence}\r\n"


class Line(NamedTuple):
    """`sentences` were meant as AIS, and may be bad. `told_s` is a time that the line tells of."""

    sentences: list[str]
    stamp: Stamp | None = None
    told_s: float | None = None
    taken_s: float | None = None


def checksum(text: str) -> int:
    return reduce(xor, text.encode(), 0)


def is_intact(sentence: str) -> bool:
    return checksum(sentence[1:-3]) == int(sentence[-2:], 16)


def parse_line(text: str, near_s: float) -> Line:
    """A damaged sentence that is plainly not AIS is passed over, as are comments and empty rows."""
    if text.lstrip().startswith("#") or not text.strip(' ,;"\t\r\n'):
        return Line([])
    tags = ",".join(
        body for body, check in _TAG_BLOCK.findall(text) if checksum(body) == int(check, 16)
    )
    text = _TAG_BLOCK.sub(" ", text)
    found = SENTENCE.findall(text)
    beside = SENTENCE.sub(" ", text)
    sentences = [each for each in found if each[3:6] in ("VDM", "VDO")]
    stamp = _tag_stamp(tags, near_s) or stamp_in(beside, near_s)
    told_s = None
    for sentence in found:
        if sentence.startswith("$") and is_intact(sentence):
            told_s = time_told_by(sentence[:-3].split(",")) or told_s
    remnant = _REMNANT.search(beside)
    if remnant and remnant[0].startswith("!"):
        sentences.insert(0, remnant[0])
    elif not (found or remnant):
        if stamp:
            return Line([], told_s=stamp.unix_s)
        sentences.append("")
    taken = _TAKEN.search(tags)
    return Line(sentences, stamp, told_s, int(taken[1]) / 1000 if taken else None)


def _tag_stamp(tags: str, near_s: float) -> Stamp | None:
    fields = (field for field in tags.split(",") if field.startswith("c:"))
    return stamp_in(next(fields, ""), near_s)
