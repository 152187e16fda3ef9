"""Numba's cache of compiled code, less the work that only compiling needs. Importing this imports Numba."""

from typing import Any

from numba import version_info
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from sepset.runtime.collector import collector_paused

NEWEST_TRIED = (0, 68)  # The short cut uses private methods, so a later Numba loads in its own way.


class CompileCache(FunctionCache):  # type: ignore[misc]
    """Loads a kernel without first importing all that Numba can compile, which takes longer than the rest."""

    @collector_paused()
    def load_overload(self, sig: Any, target_context: Any) -> Any:
        if version_info[:2] > NEWEST_TRIED:
            return super().load_overload(sig, target_context)
        rtsys.initialize(target_context)  # Compiled code needs the allocator. The compiler imports what it needs.
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)
