from hypothesis import given
from hypothesis import strategies as st
from seastare.stages.detect.pulse_accounting import PulseAccount
from seastare.stages.records.messages import News, Tally
from seastare.stages.records.status import Status

FATES = st.lists(
    st.tuples(st.sampled_from(["processed", "lost", "rejected"]), st.integers(1, 500)), max_size=30
)


@given(st.integers(0, 10**9), FATES)
def test_every_pulse_ends_as_processed_dropped_or_rejected(first, fates):
    account, tally, serial, gaps = PulseAccount(), Tally(first, first), 0, []
    counts = dict.fromkeys(["processed", "lost", "rejected"], 0)
    for fate, length in [*fates, ("processed", 1)]:
        counts[fate] += length
        pulse = tally.stop
        tally = Tally(first, pulse + length, counts["rejected"])
        if fate == "processed":
            gaps += account.enter(pulse, length, News(tally=tally, serial=serial))
            serial += 1
    status = account.add_to(Status())
    assert status.pulses_in == sum(counts.values())
    found = status.pulses_processed, status.pulses_dropped, status.pulses_rejected
    assert found == tuple(counts.values())
    assert sum(gap.pulses for gap in gaps) == counts["lost"]


def test_a_gap_names_its_cause_and_breaks_the_windows():
    def reason(**news):
        account = PulseAccount()
        account.enter(0, 100, News(tally=Tally(0, 100), serial=0))
        [gap] = account.enter(130, 10, News(tally=Tally(0, 140), **{"serial": 1} | news))
        assert (gap.pulse, gap.pulses, account.unbroken_since) == (100, 30, 130)
        return gap.reason

    assert reason() == "30 pulses missing from the feed"
    assert reason(overloaded=True) == "30 pulses dropped under overload"
    assert reason(serial=2) == "30 pulses lost when a stage or link failed"


def test_a_block_that_comes_again_is_not_counted_again():
    account, news = PulseAccount(), News(tally=Tally(0, 100), serial=0)
    account.enter(0, 100, news)
    assert account.is_past(0) and not account.enter(0, 100, news)
    assert account.add_to(Status()).pulses_processed == 100
