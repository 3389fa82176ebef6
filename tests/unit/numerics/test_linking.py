"""What a kernel calls is compiled once, and other code can still use it afterwards."""

import gc

import numba
import numpy as np
from numba.core.compiler_lock import global_compiler_lock
from seastare.stages.numerics.jit import helper, kernel
from seastare.stages.numerics.linking import CHECKED_RELEASES, as_one_program


@helper
def scaled(value, factor):
    return max(value, 0.0) * factor


@helper
def fibonacci(unused, count):
    """It calls itself, so it stays a function of its own."""
    return count if count < 2 else fibonacci(0.0, count - 1) + fibonacci(0.0, count - 2)


def test_the_pinned_numba_has_been_checked():
    assert numba.__version__.startswith(CHECKED_RELEASES)


def test_a_helper_is_compiled_once_and_serves_other_code(monkeypatch, tmp_path):
    monkeypatch.setenv("SEASTARE_CACHE", str(tmp_path))

    @kernel
    def both(value):
        return scaled(value, 2) + scaled(value, 3)

    assert both(1.5) == 7.5
    assert len(scaled.signatures) == 1
    assert gc.isenabled()
    assert numba.njit(lambda value: scaled(value, 4) + max(value, 0.0))(1.5) == 7.5


def test_other_code_does_not_call_a_kernels_altered_copy(monkeypatch, tmp_path):
    monkeypatch.setenv("SEASTARE_CACHE", str(tmp_path))
    assert kernel(lambda count: fibonacci(0.0, count))(10) == 55
    assert numba.njit(lambda count: fibonacci(1.0, count))(12) == 144


def test_machine_code_is_made_when_its_address_is_wanted():
    with global_compiler_lock, as_one_program():
        halved = numba.cfunc("float64(float64)")(lambda value: value / 2)
    assert halved.ctypes(np.float64(3)) == 1.5
