import argparse
import tempfile
from operator import gt, lt
from pathlib import Path
from typing import Any

import msgspec

from ....pipeline.errors import InputError, RunError, require_utf8
from ....pipeline.ownership import Output
from ....stages.ingest.formats import open_source
from ....stages.ingest.recording import Recording
from ....stages.ingest.truth import Presence, read_truth
from ...batch import Job, run_jobs
from ...evaluate.mcmaster import known_truth
from ...evaluate.records import Evaluation, Report
from ...evaluate.trials import cells_truth, expanded, listed_truth, own_truth
from ...launch import checked_recording
from ...notices import progress
from ...option_types import cells_option, integers_option, numbers_option
from ...options import add_batch_options, add_detector_options, settings_from
from ...outputs import EVALUATION, EVALUATION_PLOT, named
from ...source_options import add_file_options, source_from

SCRS_DB = [-20, -15, -10, -5, 0, 5]
WINDOWS = [128, 256, 512, 1024]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="recordings, scenarios, or folders of recordings")
    add("--out", type=Path, metavar="DIR", help="write evaluation.json and the plots here")
    add("--overwrite", action="store_true", help="replace an earlier evaluation there")
    add("--json", action="store_true", help="print JSON instead of tables")
    add = parser.add_argument_group("the truth (a simulation's is found by itself)").add_argument
    add("--target-cells", type=cells_option, metavar="CELLS", help="such as 6, or none")
    add(
        "--affected-cells",
        type=cells_option,
        metavar="CELLS",
        help="not clutter either (default: the guard)",
    )
    add("--truth", type=Path, metavar="CSV", help="columns: file, start, stop (seconds), cells")
    add = parser.add_argument_group("what to measure").add_argument
    add(
        "--compare",
        nargs="?",
        const="all",
        metavar="NAMES",
        help="other detectors; bare, all of them",
    )
    add("--protocol", choices=("held-out", "paper", "both"), help="for those (held-out)")
    add(
        "--sweep-scr",
        nargs="?",
        const=SCRS_DB,
        type=numbers_option,
        metavar="DB,..",
        help="Pd against SCR",
    )
    add(
        "--sweep-window",
        nargs="?",
        const=WINDOWS,
        type=integers_option,
        metavar="N,..",
        help="Pd against window",
    )
    add(
        "--graded",
        nargs="?",
        const=5,
        type=int,
        choices=range(1, 101),
        metavar="TIERS",
        help="grade every recording and SCR by M, in tiers (5)",
    )
    add("--skip", type=float, metavar="S", help="seconds not counted (30, or 0 with --frozen)")
    add("--min-pd", type=float, metavar="P", help="exit 1 if any recording's Pd is lower")
    add("--max-pfa", type=float, metavar="P", help="exit 1 if any recording's Pfa is higher")
    add_batch_options(parser)
    add_detector_options(parser)
    add_file_options(parser, trimming=False)


def _rivals(compare: str | None) -> tuple[str, ...]:
    from ...evaluate.rivals import RIVALS

    known = {name.lower(): name for name in ("paper", *RIVALS)}
    names = list(known) if compare == "all" else compare.lower().split(",") if compare else []
    if unknown := [name for name in names if name not in known]:
        raise InputError(f"--compare knows no {unknown[0]!r}; it knows {', '.join(known.values())}")
    return tuple(known[name] for name in names)


def _truth(arguments: argparse.Namespace, listed: Any, recording: Recording) -> list[Presence]:
    location = recording.source.location
    if arguments.target_cells is not None:
        return cells_truth(arguments.target_cells, arguments.affected_cells)
    if listed is None:
        return own_truth(recording)
    if (truth := listed_truth(listed, location)) is None:
        raise InputError(
            f"{arguments.truth} has no row for {location}; for clutter alone, add one with no cells"
        )
    return truth


def _trials(arguments: argparse.Namespace, listed: Any, location: str) -> list[Any]:
    """A file of McMaster's that was found in a folder gets the paper's whole comparison."""
    from ...evaluate.assess import Trial

    recording = checked_recording(source_from(arguments, location), None)
    truth = _truth(arguments, listed, recording)
    scrs_db = tuple(arguments.sweep_scr or (SCRS_DB if arguments.graded else ()))
    as_paper = location not in arguments.files and known_truth(Path(location)) is not None
    rivals = _rivals(arguments.compare or ("all" if as_paper else None))
    protocol = arguments.protocol or ("both" if as_paper else "held-out")
    protocols = ("held-out", "paper") if protocol == "both" else (protocol,)
    every_pol = as_paper and not arguments.pol
    trials = []
    for window in arguments.sweep_window or [arguments.window]:
        settings = settings_from(argparse.Namespace(**vars(arguments) | {"window": window}))
        settings = settings.for_stream(recording.stream)
        recording.require_window(settings.features.window)
        for pol in recording.contents.details["pols"] if every_pol else [arguments.pol]:
            source = msgspec.structs.replace(recording.source, pol=pol)
            trials.append(
                Trial(source, settings, truth, rivals, protocols, scrs_db, arguments.skip)
            )
    return trials


def _output(arguments: argparse.Namespace, name: str) -> Output:
    kind = EVALUATION if name == "evaluation.json" else EVALUATION_PLOT
    return Output(arguments.out / name, kind, arguments.overwrite, named(arguments, "out"))


def _plot_names(arguments: argparse.Namespace, trials: int) -> list[str]:
    """Those that this evaluation may draw, so that a name that is taken is refused at once."""
    kinds = ["roc", "pd-scr"] if arguments.sweep_scr or arguments.graded else ["roc"]
    numbers = [""] if trials == 1 else [f"-{number}" for number in range(1, trials + 1)]
    names = [f"{kind}{number}.png" for kind in kinds for number in numbers]
    return [*names, "pd-window.png"] if arguments.sweep_window else names


def _write(arguments: argparse.Namespace, document: bytes, results: list[Evaluation]) -> None:
    from ...evaluate.report import write_plots

    _output(arguments, "evaluation.json").write(document + b"\n")
    with tempfile.TemporaryDirectory() as scratch:
        write_plots(results, Path(scratch))
        for plot in sorted(Path(scratch).iterdir()):
            _output(arguments, plot.name).write(plot.read_bytes())


def _results(arguments: argparse.Namespace) -> tuple[list[Evaluation], list[str]]:
    """Those of the files that could be assessed, and what was wrong with the others."""
    from ...evaluate.assess import assess

    settings_from(arguments)  # a bad option is no one file's fault
    _rivals(arguments.compare)
    listed, trials, errors = (
        arguments.truth and read_truth(arguments.truth, arguments.decimal),
        [],
        [],
    )
    for location in expanded(arguments.files, arguments.truth):
        try:
            require_utf8(location)
            trials += _trials(arguments, listed, location)
        except InputError as error:
            errors.append(str(error))
    if arguments.out:
        for name in _plot_names(arguments, len(trials)):
            _output(arguments, name).check()
    if len(trials) == 1 and not errors and not arguments.scheduler:
        passes = 2 if trials[0].rivals or trials[0].scrs_db else 1
        with progress("evaluating", passes * open_source(trials[0].source).pulses) as advance:
            return [assess(trials[0], advance)], []
    function, inputs = "seastare.tools.evaluate.assess:assess_job", [arguments.model or ""]
    jobs = [Job(function, trial, [trial.source.location, *inputs]) for trial in trials]
    outcomes = run_jobs(jobs, arguments.jobs, arguments.scheduler)
    errors += [outcome.error for outcome in outcomes if outcome.error is not None]
    results = [outcome.result for outcome in outcomes if outcome.error is None]
    return msgspec.convert(results, list[Evaluation]), errors


def _failures(results: list[Evaluation], min_pd: float | None, max_pfa: float | None) -> list[str]:
    """A figure that could not be measured anywhere fails its gate."""
    ours = [(each.file, each.detectors["seastare"]) for each in results]
    pds = [(file, row.pd.rate) for file, row in ours if row.pd.rate is not None]
    pfas = [(file, row.pfa.rate) for file, row in ours if row.pfa.rate is not None]
    failures = []
    for name, rates, limit, fails in (("Pd", pds, min_pd, lt), ("Pfa", pfas, max_pfa, gt)):
        if limit is None:
            continue
        if not rates:
            failures.append(f"no recording has the windows to measure {name}")
        failures += [
            f"{file}: {name} is {rate:.3g}, against a limit of {limit:g}"
            for file, rate in rates
            if fails(rate, limit)
        ]
    return failures


def main(arguments: argparse.Namespace) -> None:
    if arguments.out:
        _output(arguments, "evaluation.json").check()
    results, errors = _results(arguments)
    if not results:
        raise InputError("; ".join(dict.fromkeys(errors)))
    from ...evaluate.graded import graded_text, grades_of
    from ...evaluate.report import means, report_text

    text, grades = report_text(results), None
    if arguments.graded:
        grades = grades_of(results, arguments.graded)
        text += f"\n\n{graded_text(grades, results)}"
    report = Report(results, means(results), errors, grades)
    document = msgspec.json.format(msgspec.json.encode(report))
    print(document.decode() if arguments.json else text)
    if arguments.out:
        _write(arguments, document, results)
    if failures := errors + _failures(results, arguments.min_pd, arguments.max_pfa):
        raise RunError("; ".join(failures))
