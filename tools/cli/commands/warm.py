import argparse
import logging
import multiprocessing
import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

from ....pipeline.errors import RunError
from ....pipeline.files import cache_folder
from ....pipeline.machine import cores
from ....stages.detect import warm_up as detect
from ....stages.features import devices as features
from ....stages.ingest.formats import open_source
from ....stages.ingest.front_end import kernels as front_end
from ....stages.ingest.front_end.iq import IqCorrection
from ....stages.ingest.source import Source
from ...notices import say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pass


def _sources() -> None:
    front_end.load()
    IqCorrection(1)(np.zeros((1, 1), np.complex64))
    for scenario in ("nuisances", "demo"):
        open_source(Source(scenario, stop_s=0.1)).read()


def _quietly(compile_part: Callable[[], None]) -> None:
    logging.getLogger("seastare").addHandler(logging.NullHandler())
    compile_part()


def main(arguments: argparse.Namespace) -> None:
    folder = cache_folder()
    if not os.access(folder, os.W_OK):
        raise RunError(f"{folder} cannot be written to. Name another folder in SEASTARE_CACHE")
    say("Compiling the kernels for this processor, unless the cache has them.")
    parts = partial(features.warm_up, channels_too=True), detect.warm_up, _sources
    with ProcessPoolExecutor(
        min(cores(), len(parts)), multiprocessing.get_context("spawn")
    ) as pool:
        list(pool.map(_quietly, parts))
    print(f"The kernels are ready, in {folder}.")
