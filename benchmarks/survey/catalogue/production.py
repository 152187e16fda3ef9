"""Exporting a model, and watching one in use."""

import sepset as ss
from benchmarks.survey.entries import FEW_ROWS, ROWS, VARIABLES, Entry, by_variables
from benchmarks.survey.inputs import made
from sepset import learning, monitoring


@made
def learned(measurements):
    return ss.learn(measurements)


@made
def fitted_file(fitted, folder):
    ss.save(fitted, path := folder / "refitted.json")
    return path


ENTRIES = [
    Entry("export", VARIABLES, lambda net, middle, folder: ss.export(net, folder / "model.onnx", middle)),
    Entry(
        "export, Gaussian",
        by_variables(20),
        lambda gaussian, middle, folder: ss.export(gaussian, folder / "model.onnx", middle),
    ),
    Entry("monitoring.check_drift", ROWS, lambda fitted, frame: monitoring.check_drift(fitted, frame)),
    Entry("monitoring.check_drift, wider", VARIABLES, lambda fitted, frame: monitoring.check_drift(fitted, frame)),
    Entry("monitoring.check_drift, with holes", ROWS, lambda fitted, holey: monitoring.check_drift(fitted, holey)),
    Entry(
        "monitoring.check_drift, measurements",
        FEW_ROWS,
        lambda learned, measurements: monitoring.check_drift(learned, measurements),
    ),
    Entry("monitoring.anomalies", ROWS, lambda net, frame: monitoring.anomalies(net, frame)),
    Entry("monitoring.anomalies, wider", VARIABLES, lambda net, frame: monitoring.anomalies(net, frame)),
    Entry("monitoring.anomalies, with holes", ROWS, lambda net, holey: monitoring.anomalies(net, holey)),
    Entry(
        "monitoring.anomalies, measurements",
        FEW_ROWS,
        lambda learned, measurements: monitoring.anomalies(learned, measurements),
    ),
    Entry("monitoring.diff", VARIABLES, lambda net, fitted: repr(monitoring.diff(net, fitted))),
    Entry("monitoring.diff, on rows", ROWS, lambda net, fitted, holey: repr(monitoring.diff(net, fitted, holey))),
    Entry(
        "monitoring.diff, measurements",
        by_variables(10, small=4),
        lambda gaussian, learned: repr(monitoring.diff(gaussian, learned)),
    ),
    Entry("learning.update, fading", ROWS, lambda fitted, frame: learning.update(fitted, frame, fade=1e-3)),
    Entry(
        "learning.update, measurements", FEW_ROWS, lambda learned, measurements: learning.update(learned, measurements)
    ),
]
