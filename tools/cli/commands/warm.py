import argparse
import os

from ....pipeline.errors import RunError
from ....pipeline.files import cache_folder
from ....stages.assembly.warming import compile_all
from ...notices import say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pass


def main(arguments: argparse.Namespace) -> None:
    folder = cache_folder()
    if not os.access(folder, os.W_OK):
        raise RunError(f"{folder} cannot be written to. Name another folder in SEASTARE_CACHE")
    say("Compiling the kernels for this processor, unless the cache has them.")
    compile_all()
    print(f"The kernels are ready, in {folder}.")
