"""Loading kernels that are in the cache, without ever compiling one."""

from collections.abc import Callable
from typing import Any

from numba.core import event

from .jit import first_compile


class _NotCachedError(Exception):
    pass


class _Refusal(event.Listener):
    def on_start(self, event: Any) -> None:
        raise _NotCachedError

    def on_end(self, event: Any) -> None:
        pass


def load_if_cached(warm_up: Callable[[], object]) -> bool:
    """Run `warm_up` as far as the first kernel that would have to be compiled. True if none is."""
    event.unregister("numba:compile", first_compile)
    try:
        with event.install_listener("numba:compile", _Refusal()):
            warm_up()
    except _NotCachedError:
        return False
    finally:
        event.register("numba:compile", first_compile)
    return True
