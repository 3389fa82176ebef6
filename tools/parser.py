"""An argument parser whose errors are ordinary refusals."""

import argparse
import re
from typing import Any, NoReturn

from ..pipeline.errors import InputError


class Parser(argparse.ArgumentParser):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, allow_abbrev=False, **options)
        # So that `--site -33.9,18.4` and `--sweep-scr -10,0` are values, and not unknown options.
        self._negative_number_matcher = re.compile(r"-\.?\d")

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see `{self.prog} --help`)")
