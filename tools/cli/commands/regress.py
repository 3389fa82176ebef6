import argparse
import contextlib
from pathlib import Path

import msgspec

from ....pipeline.errors import InputError
from ....pipeline.ownership import Output
from ...batch import Job, Outcome, run_jobs
from ...options import add_batch_options
from ...outputs import GOLDEN, JUNIT
from ...parser import Parser
from ...regress.differences import causes, differences
from ...regress.golden import Golden, golden_of, load_golden, save_golden
from ...regress.report import CaseResult, State, report_text, write_junit
from ...regress.suite import Case, load_suite
from . import replay


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("suite", type=Path, help="a TOML file of cases, or a folder of recordings")
    add("--update", action="store_true", help="record the results as golden")
    add("--golden", type=Path, metavar="DIR", help="default: `golden`, beside the suite")
    add("--junit", type=Path, metavar="FILE.xml")
    add(
        "--options",
        default="",
        metavar="'...'",
        help="replay options for every case, as --options='--prf 1000'",
    )
    add_batch_options(parser)


def _golden_file(folder: Path, case: Case) -> Output:
    return Output(folder / f"{case.name}.json", GOLDEN, overwrite=True)


def replay_case(words: list[str], scratch: Path) -> Golden:
    """Replay with the words that `seastare replay` takes."""
    parser = Parser(prog="seastare replay")
    replay.add_arguments(parser)
    return golden_of(
        replay.pipeline_for(parser.parse_args([*words, "--out", str(scratch / "out")]))
    )


def _compared(case: Case, outcome: Outcome, file: Output, update: bool) -> CaseResult:
    if outcome.error is not None:
        return CaseResult(case.name, "error", [], [outcome.error])
    new = msgspec.convert(outcome.result, Golden)
    found = []
    notes = []
    state: State
    try:
        old = load_golden(file.path)
        found = differences(old, new, case.tolerance)
        notes = causes(old, new)
        state = "differs" if found else "same"
        if found and not notes:
            notes = ["the input, config and model are the same, so the code or the machine changed"]
    except FileNotFoundError:
        state = "new"
        notes = [] if update else ["it has no golden result yet; --update records one"]
    except InputError as error:
        state = "error"
        notes = [str(error)]
    if update and (state != "same" or notes):
        with file.writing() as path:
            save_golden(new, path)
        state = "recorded"
    return CaseResult(case.name, state, found, notes)


def main(arguments: argparse.Namespace) -> int:
    suite = load_suite(arguments.suite, arguments.options)
    golden = (arguments.golden or suite.golden).resolve()
    # An earlier JUnit report is replaced with no question, as CI needs.
    junit = Output(arguments.junit, JUNIT, overwrite=True) if arguments.junit else None
    if junit:
        junit.check()
    for case in suite.cases if arguments.update else ():
        _golden_file(golden, case).check()
    # Any word may name a file, such as a model or a config, that the result rests on.
    jobs = [
        Job("seastare.tools.cli.commands.regress:replay_case", case.words, case.words)
        for case in suite.cases
    ]
    with contextlib.chdir(suite.folder):
        outcomes = run_jobs(jobs, arguments.jobs, arguments.scheduler)
    results = [
        _compared(case, outcome, _golden_file(golden, case), arguments.update)
        for case, outcome in zip(suite.cases, outcomes, strict=True)
    ]
    print(report_text(results))
    if junit:
        with junit.writing() as path:
            write_junit(results, path)
    return int(any(result.failed for result in results))
