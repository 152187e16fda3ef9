"""Kernels in a fresh process, with and without compiled code on disk."""

import os
import subprocess
import sys

SCRIPT = """
import sys
import numpy as np
from sepset.runtime.kernels import kernel

@kernel
def doubled(values):
    result = np.empty(len(values))
    for place in range(len(values)):
        result[place] = 2 * values[place]
    return result

print(doubled(np.arange(3.0)).tolist(), "numba.np.linalg" in sys.modules)
print(doubled(np.arange(3, dtype=sys.argv[1])).tolist())
"""


def test_cached_code_loads_without_the_compilers_library_and_compiling_can_follow(tmp_path):
    (script := tmp_path / "script.py").write_text(SCRIPT)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    for dtype, compiles in (("float64", True), ("int16", False)):
        done = subprocess.run([sys.executable, script, dtype], env=environment, capture_output=True, text=True)
        assert done.stdout == f"[0.0, 2.0, 4.0] {compiles}\n[0.0, 2.0, 4.0]\n", done.stderr
