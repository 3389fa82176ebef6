import argparse
from operator import gt, lt
from pathlib import Path

import msgspec

from ....pipeline.errors import InputError, RunError, require_utf8
from ....pipeline.ownership import Kind, Output
from ....stages.ingest.formats import open_source
from ...batch import Job, run_jobs
from ...evaluate.options import add_evaluation_options
from ...evaluate.records import Evaluation, Report
from ...evaluate.trials import expanded
from ...launch import checked_recording
from ...notices import progress
from ...options import add_batch_options, add_detector_options, settings_from
from ...outputs import EVALUATION, EVALUATION_PLOT, PICTURE_MARKS, ROC_POINTS, named
from ...source_options import add_file_options, source_from


def _formats(text: str) -> list[str]:
    formats = text.lower().split(",")
    if not set(formats) <= set(PICTURE_MARKS):
        raise argparse.ArgumentTypeError(f"{text!r} is not among {','.join(PICTURE_MARKS)}")
    return formats


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="recordings, scenarios, or folders of recordings")
    add("--out", type=Path, metavar="DIR", help="write evaluation.json, roc.csv and the plots here")
    add(
        "--plots",
        type=_formats,
        default="png,svg",
        metavar="FORMATS",
        help="any of png, svg and pdf (png,svg)",
    )
    add("--overwrite", action="store_true", help="replace an earlier evaluation there")
    add("--json", action="store_true", help="print JSON instead of tables")
    add("--min-pd", type=float, metavar="P", help="exit 1 if any recording's Pd is lower")
    add("--max-pfa", type=float, metavar="P", help="exit 1 if any recording's Pfa is higher")
    add_evaluation_options(parser)
    add_batch_options(parser)
    add_detector_options(parser)
    add_file_options(parser)


def _output(arguments: argparse.Namespace, name: str, kind: Kind) -> Output:
    return Output(arguments.out / name, kind, arguments.overwrite, named(arguments, "out"))


def _check_plots(arguments: argparse.Namespace, trials: int) -> None:
    """Those that this evaluation may draw, so that a name that is taken is refused at once."""
    kinds = ["roc", "pd-scr"] if arguments.sweep_scr or arguments.graded else ["roc"]
    numbers = [""] if trials == 1 else [f"-{number}" for number in range(1, trials + 1)]
    stems = [kind + number for kind in kinds for number in numbers]
    for stem in [*stems, "pd-window"] if arguments.sweep_window else stems:
        for form in arguments.plots:
            _output(arguments, f"{stem}.{form}", EVALUATION_PLOT).check()


def _write(arguments: argparse.Namespace, document: bytes, results: list[Evaluation]) -> None:
    from ...evaluate.plots import encoded, figures
    from ...evaluate.rows import roc_csv

    _output(arguments, "evaluation.json", EVALUATION).write(document + b"\n")
    _output(arguments, "roc.csv", ROC_POINTS).write(roc_csv(results))
    for stem, figure in figures(results):
        for form in arguments.plots:
            _output(arguments, f"{stem}.{form}", EVALUATION_PLOT).write(encoded(figure, form))


def _results(arguments: argparse.Namespace) -> tuple[list[Evaluation], list[str]]:
    """Those of the files that could be assessed, and what was wrong with the others."""
    from ...evaluate.assess import assess
    from ...evaluate.planning import Planner

    planner = Planner(arguments, settings_from(arguments))
    trials, errors = [], []
    for location in expanded(arguments.files, arguments.truth):
        try:
            require_utf8(location)
            recording = checked_recording(source_from(arguments, location), None)
            trials += planner.trials(recording, in_folder=location not in arguments.files)
        except InputError as error:
            errors.append(str(error))
    if arguments.out:
        _check_plots(arguments, len(trials))
    if len(trials) == 1 and not errors and not arguments.scheduler:
        passes = 2 if trials[0].rivals or trials[0].scrs_db else 1
        recording = open_source(trials[0].source)
        with progress("evaluating", passes * recording.pulses) as advance:
            return [assess(trials[0], recording, advance)], []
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
        _output(arguments, "evaluation.json", EVALUATION).check()
        _output(arguments, "roc.csv", ROC_POINTS).check()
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
