import pytest
from seastare.pipeline.errors import InputError
from seastare.pipeline.ownership import Kind, Output
from seastare.tools import outputs
from support import ROOT

WRITTEN_BY_VERSION_1 = {
    "detector-v1.json": outputs.DETECTOR,
    "golden-v1.json": outputs.GOLDEN,
    "hrrp-v1.zip": outputs.HRRP_MODEL,
    "ship-v1.zip": outputs.SHIP_MODEL,
    "results-v1/report.html": outputs.REPORT,
    "outputs-v1/sea.npz": outputs.simulation(None),
    "outputs-v1/sea.truth.csv": outputs.TRUTH,
    "outputs-v1/features.npz": outputs.FEATURES,
    "outputs-v1/evaluation.json": outputs.EVALUATION,
    "outputs-v1/roc.png": outputs.EVALUATION_PLOT,
}


@pytest.mark.parametrize("name", WRITTEN_BY_VERSION_1)
def test_a_stored_file_is_of_its_own_kind_and_no_other(name):
    kinds = {each for each in vars(outputs).values() if isinstance(each, Kind)}
    kinds |= set(WRITTEN_BY_VERSION_1.values())
    found = {kind for kind in kinds if kind.recognises(ROOT / "tests/stored" / name)}
    assert found == {WRITTEN_BY_VERSION_1[name]}


def test_a_name_that_is_taken_during_the_work_loses_neither_file(tmp_path):
    out = Output(tmp_path / "model.json", outputs.DETECTOR, overwrite=True)
    with pytest.raises(InputError, match="is kept as"), out.writing() as hidden:
        hidden.write_text("ours")
        out.path.write_text("theirs")
    assert (out.path.read_text(), hidden.read_text()) == ("theirs", "ours")


def test_an_empty_file_is_replaced_but_a_link_is_not(tmp_path):
    (tmp_path / "empty").touch()
    (tmp_path / "link").symlink_to("empty")
    with pytest.raises(InputError, match="is not a report"):
        Output(tmp_path / "link", outputs.REPORT, overwrite=True).write(b"page")
    Output(tmp_path / "empty", outputs.REPORT, overwrite=True).write(b"page")
    assert (tmp_path / "link").read_bytes() == b"page"
