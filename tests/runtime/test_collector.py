import gc

import pytest

import sepset as ss
from sepset.runtime.collector import collector_paused


def test_the_collector_runs_again_after_a_failure():
    with pytest.raises(ss.ModelError):
        ss.Network({"A": ss.Table(["a", "b"], [0.5, 0.9])})
    assert gc.isenabled()


def test_a_collector_that_was_paused_stays_so():
    with collector_paused():
        ss.Network({"A": ss.Table(["a", "b"], [0.5, 0.5])})
        assert not gc.isenabled()
    assert gc.isenabled()
