"""Plain tables for the terminal."""

import io
from collections.abc import Sequence

# Wider than any table, so that none is wrapped or cut short to fit a terminal.
_WIDTH = 1_000_000


def _printable(value: object) -> str:
    """A user's name may hold a line break or a terminal's escape code. Those are spelt out."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in str(value))


def text_table(title: str, columns: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """The first column is set to the left, and the rest to the right."""
    from rich.console import Console
    from rich.table import Table

    table = Table(box=None, padding=(0, 0, 0, 2))
    for index, name in enumerate(columns):
        table.add_column(_printable(name), justify="right" if index else "left")
    for row in rows:
        table.add_row(*map(_printable, row))
    text = io.StringIO()
    console = Console(
        file=text, width=_WIDTH, color_system=None, markup=False, emoji=False, force_jupyter=False
    )
    console.print(table)
    return "\n".join([title, *text.getvalue().splitlines()])
