"""Calls with `executor=`, on one dask worker inside this process. Work too small to send stays here."""

from importlib import import_module

import sepset as ss
from benchmarks.survey.entries import Entry, by_rows
from benchmarks.survey.inputs import made, shared_resource
from sepset import learning

SENT = by_rows(5000, variables=10)


@made
def client():
    return shared_resource(_local_client)


def _local_client():
    options = {"n_workers": 1, "threads_per_worker": 1, "dashboard_address": None, "set_as_default": False}
    return import_module("distributed").Client(processes=False, **options)


def _sent(name, work):
    return Entry(f"{name}, with an executor", SENT, work)


ENTRIES = [
    _sent("Network.sample", lambda net, rows, client: net.sample(rows, seed=1, executor=client)),
    _sent("Network.predict", lambda net, holey, first, client: net.predict(holey, [first], executor=client)),
    _sent(
        "Network.given",
        lambda case, rows, client: case.given(method="likelihood-weighting", samples=rows, executor=client).marginals(),
    ),
    _sent("fit", lambda dag, frame, client: ss.fit(dag, frame, executor=client)),
    _sent("learn", lambda frame, client: ss.learn(frame, "hill-climb", executor=client)),
    _sent(
        "learning.cross_validate",
        lambda dag, frame, client: learning.cross_validate(dag, frame, folds=3, executor=client),
    ),
]
