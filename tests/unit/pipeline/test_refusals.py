"""A refused setting is named, with what it must be, in no programmer's terms."""

import re

import pytest
from seastare.pipeline.config import convert
from seastare.pipeline.errors import InputError
from seastare.stages.assembly.settings import Settings
from seastare.stages.records.commands import Command


@pytest.mark.parametrize(
    ("table", "kind", "words"),
    [
        ({"pfa": 0.5}, Settings, "`pfa` must be at most 0.1, not 0.5"),
        ({"pfa": "low"}, Settings, "`pfa` must be a number, not 'low'"),
        ({"frozen": 1}, Settings, "`frozen` must be true or false, not 1"),
        ({"run": {"workers": 1.5}}, Settings, "`run.workers` must be a whole number, not 1.5"),
        ({"run": {"device": "gpu"}}, Settings, "must be one of auto, cpu, cuda, not 'gpu'"),
        ({"run": {"worker": 1}}, Settings, "no setting `run.worker`. Did you mean `workers`?"),
        ({"track": {"mask_m": [[1]]}}, Settings, "each value in `track.mask_m` must hold 2 values"),
        ({"command": "add_zone", "range_m": [1, 1e30]}, Command, "at most 1e+12, not 1e+30"),
        ({"command": "pfa"}, Command, "`pfa` must be given"),
        ({"command": "fire"}, Command, "`command` must be one of retrain, rollback, pfa,"),
    ],
)
def test_a_refusal_is_in_plain_words(table, kind, words):
    with pytest.raises(InputError, match=re.escape(words)):
        convert(table, kind, "options")
