"""From an evaluation's options to the trials that it runs."""

import argparse
from pathlib import Path

from msgspec.structs import replace

from ...pipeline.errors import InputError
from ...stages.assembly.settings import Settings, changed_settings
from ...stages.ingest.recording import Recording
from ...stages.ingest.truth import Presence, read_truth
from .assess import Trial
from .mcmaster import known_truth
from .options import SCRS_DB
from .rivals.catalogue import rival_names
from .trials import cells_truth, listed_truth, own_truth


class Planner:
    """A bad option is refused at once, since it is no one recording's fault."""

    def __init__(self, arguments: argparse.Namespace, settings: Settings) -> None:
        self._arguments = arguments
        self._settings = [
            changed_settings(settings, features={"window": window})
            for window in arguments.sweep_window or [None]
        ]
        self._rivals = rival_names(arguments.compare)
        self._listed = arguments.truth and read_truth(arguments.truth, arguments.decimal)

    def trials(self, recording: Recording, in_folder: bool = False) -> list[Trial]:
        """A file of McMaster's that was found in a folder gets the paper's whole comparison."""
        arguments, source = self._arguments, recording.source
        truth = self._truth(recording)
        scrs_db = tuple(arguments.sweep_scr or (SCRS_DB if arguments.graded else ()))
        as_paper = in_folder and known_truth(Path(source.location)) is not None
        rivals = self._rivals or rival_names("all" if as_paper else None)
        protocol = arguments.protocol or ("both" if as_paper else "held-out")
        protocols = ("held-out", "paper") if protocol == "both" else (protocol,)
        sources = [source]
        if as_paper and not source.pol:
            sources = [replace(source, pol=pol) for pol in recording.contents.pols or [None]]
        trials = []
        for settings in self._settings:
            settings = settings.for_stream(recording.stream)
            recording.require_window(settings.features.window)
            trials += [
                Trial(each, settings, truth, rivals, protocols, scrs_db, arguments.skip)
                for each in sources
            ]
        return trials

    def _truth(self, recording: Recording) -> list[Presence]:
        arguments, location = self._arguments, recording.source.location
        if arguments.target_cells is not None:
            return cells_truth(arguments.target_cells, arguments.affected_cells)
        if self._listed is None:
            return own_truth(recording)
        if (truth := listed_truth(self._listed, location)) is None:
            raise InputError(
                f"{arguments.truth} has no row for {location};"
                " for clutter alone, add one with no cells"
            )
        return truth
