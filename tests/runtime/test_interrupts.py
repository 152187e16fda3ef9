"""An interrupt that arrives while a kernel runs."""

import subprocess
import sys

import pytest

SCRIPT = """
import random, signal
from tests.support.networks import random_network

net = random_network(0, size=400, max_parents=2)
ask = lambda: net.given(method="variable-elimination").plan()
ask(), ask(), ask()
signal.signal(signal.SIGALRM, signal.default_int_handler)
for _ in range(300):
    try:
        signal.setitimer(signal.ITIMER_REAL, random.uniform(1e-5, 5e-4))
        while True:
            ask()
    except KeyboardInterrupt:
        pass
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs interval timers")
def test_it_is_a_keyboard_interrupt_and_never_a_crash(pytestconfig):
    done = subprocess.run([sys.executable, "-c", SCRIPT], cwd=pytestconfig.rootpath, capture_output=True, timeout=300)
    assert done.returncode == 0, done.stderr
