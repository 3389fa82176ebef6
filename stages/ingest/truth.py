from typing import NamedTuple
class Presence(NamedTuple):
    start_s: float
    stop_s: float
    cells: tuple[int, ...]
    affected: tuple[int, ...] = ()
    target: str = ""
