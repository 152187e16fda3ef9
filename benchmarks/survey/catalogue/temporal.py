"""Dynamic networks, streams, and planning over time."""

from importlib import import_module

import numpy as np

import sepset as ss
from benchmarks.survey.entries import Entry, Peer, by_rows, by_variables
from benchmarks.survey.inputs import SEED, fresh, made, random_table
from sepset.temporal.learning import fit_sequences

STEPS = by_rows(10_000, small=50, variables=5, unit="steps")
FEW_STEPS = by_rows(100, small=5, variables=5, unit="steps")
SENSORS = by_variables(20, small=2, unit="sensors")
HIDDEN, SYMBOLS = 5, 6


@made
def hmm(rng):
    first = {"H": random_table(rng, HIDDEN, [], 1), "O": random_table(rng, SYMBOLS, ["H"], HIDDEN)}
    return ss.DynamicNetwork(first, {"H": random_table(rng, HIDDEN, [ss.previous("H")], HIDDEN)})


@made
def history(hmm, rows):
    return hmm.sample(rows, seed=SEED)


@made
def symbols(history):
    return history.select("O")


@made
def symbol_codes(symbols):
    return symbols["O"].to_physical().to_numpy().astype(int)[:, None]


@fresh
def their_hmm(hmm):
    model = import_module("hmmlearn.hmm").CategoricalHMM(
        HIDDEN, n_features=SYMBOLS, implementation="scaling", init_params="", n_iter=3, tol=0
    )
    model.startprob_, model.transmat_ = hmm.first["H"].rows[0].copy(), hmm.later["H"].rows.copy()
    model.emissionprob_ = hmm.first["O"].rows.copy()
    return model


@made
def slices(size, hmm, rng):
    """One hidden chain with many sensors."""
    sensors = {f"O{at}": random_table(rng, 3, ["H"], HIDDEN) for at in range(size.variables)}
    return {"H": hmm.first["H"], **sensors}, dict(hmm.later)


@made
def sensed(slices):
    return ss.DynamicNetwork(*slices)


@made
def sensings(sensed):
    return sensed.sample(200, seed=SEED).drop("H")


@made
def sensing(sensings):
    return sensings.row(0, named=True)


@made
def stream(sensed, sensing):
    found = sensed.stream("H", lag=2)
    for _ in range(3):
        found.update(sensing)
    return found


@made
def tank():
    first = {"Level": ss.Gaussian(0, 4), "Gauge": ss.Gaussian(0, 3, {"Level": 1})}
    return ss.DynamicNetwork(first, {"Level": ss.Gaussian(0, 2, {ss.previous("Level"): 0.9})})


@made
def gauge_readings(tank, rows):
    return tank.sample(rows, seed=SEED).select("Gauge")


@made
def task_parts(size, rng):
    """A hidden state that actions move, with one sensor that is read and others that are not."""
    first = {
        "Act": ss.Decision(["a", "b"]),
        "H": random_table(rng, 3, ["Act"], 2),
        **{f"O{at}": random_table(rng, 2, ["H"], 3) for at in range(size.variables)},
        "Gain": ss.Utility(rng.normal(size=(2, 3)), ["Act", "H"]),
    }
    return first, {"H": random_table(rng, 3, ["Act", ss.previous("H")], 6)}


@made
def task(task_parts):
    return ss.DynamicDecisionNetwork(*task_parts, observed=["O0"])


@made
def started(task):
    (found := task.controller(3)).decide()
    return found


@fresh
def controller(started):
    return started.copy()


@fresh
def acted(controller):
    controller.act()
    return controller


@fresh
def moved(acted):
    acted.update({"O0": "s0"})
    return acted


@made
def hmm_file(hmm, folder):
    ss.save(hmm, path := folder / "hmm.json")
    return path


@made
def symbols_file(symbols, folder):
    symbols.write_csv(path := folder / "symbols.csv")
    return path


def _hmmlearn(method, answer=lambda found: found):
    return Peer("hmmlearn", lambda their_hmm, symbol_codes: getattr(their_hmm, method)(symbol_codes), answer)


ENTRIES = [
    Entry("DynamicNetwork", SENSORS, lambda slices: ss.DynamicNetwork(*slices)),
    Entry("DynamicNetwork.annotated", SENSORS, lambda sensed: sensed.annotated(ss.Annotations("A"))),
    Entry("DynamicNetwork.window", SENSORS, lambda sensed: sensed.window(1)),
    Entry("DynamicNetwork.unroll", FEW_STEPS, lambda hmm, rows: hmm.unroll(rows)),
    Entry("DynamicNetwork.filter", STEPS, lambda hmm, symbols: hmm.filter(symbols)),
    Entry("DynamicNetwork.filter, more sensors", SENSORS, lambda sensed, sensings: sensed.filter(sensings)),
    Entry(
        "DynamicNetwork.filter, particles",
        FEW_STEPS,
        lambda hmm, symbols: hmm.filter(symbols, method="particles", particles=200),
    ),
    Entry(
        "DynamicNetwork.smooth",
        STEPS,
        lambda hmm, symbols: hmm.smooth(symbols),
        _hmmlearn("predict_proba"),
        answer=lambda found: found.to_numpy(),
    ),
    Entry("DynamicNetwork.smooth, Gaussian", STEPS, lambda tank, gauge_readings: tank.smooth(gauge_readings)),
    Entry("DynamicNetwork.forecast", STEPS, lambda hmm, symbols, rows: hmm.forecast(symbols, steps=rows)),
    Entry(
        "DynamicNetwork.likeliest_path",
        STEPS,
        lambda hmm, symbols: hmm.likeliest_path(symbols),
        # Paths can tie, so their probabilities are compared.
        _hmmlearn("decode", lambda found: found[0]),
        answer=lambda found, hmm, symbols: hmm.log_likelihood(symbols.with_columns(found["H"])),
    ),
    Entry("DynamicNetwork.log_likelihood", STEPS, lambda hmm, symbols: hmm.log_likelihood(symbols), _hmmlearn("score")),
    Entry(
        "DynamicNetwork.sample",
        STEPS,
        lambda hmm, rows: hmm.sample(rows, seed=1),
        Peer("hmmlearn", lambda their_hmm, rows: their_hmm.sample(rows)[0], len),
        answer=len,
    ),
    Entry(
        "DynamicNetwork.fit, 3 steps of EM",
        STEPS,
        lambda hmm, symbols: hmm.fit(symbols, prior=None, max_iterations=3, tolerance=0),
        _hmmlearn("fit", lambda found: found.transmat_),
        answer=lambda found: np.asarray(found.later["H"].rows),
    ),
    Entry("temporal.learning.fit_sequences", STEPS, lambda hmm, history: fit_sequences(hmm, history)),
    Entry("learn_dynamic", STEPS, lambda history: ss.learn_dynamic(history)),
    Entry("DynamicNetwork.stream", SENSORS, lambda sensed, sensing: sensed.stream("H").update(sensing)),
    Entry("Stream.update", SENSORS, lambda stream, sensing: stream.update(sensing)["H"]),
    Entry("Stream.earlier", SENSORS, lambda stream: stream.earlier(2)["H"]),
    Entry("Stream.forecast", SENSORS, lambda stream: stream.forecast(3)["H"]),
    Entry("Stream.copy", SENSORS, lambda stream: stream.copy()),
    Entry(
        "DynamicDecisionNetwork", SENSORS, lambda task_parts: ss.DynamicDecisionNetwork(*task_parts, observed=["O0"])
    ),
    Entry("DynamicDecisionNetwork.annotated", SENSORS, lambda task: task.annotated(ss.Annotations("A"))),
    Entry(
        "DynamicDecisionNetwork.unroll",
        by_rows(10, small=2, variables=2, unit="steps"),
        lambda task, rows: task.unroll(rows),
        needs=100,
    ),
    Entry("DynamicDecisionNetwork.solve", SENSORS, lambda task: task.solve(3).expected_utility),
    Entry("DynamicDecisionNetwork.controller", SENSORS, lambda task: task.controller(3).decide()),
    Entry(
        "DynamicDecisionNetwork.simulate",
        by_rows(20, small=3, variables=2, unit="episodes"),
        lambda task, controller, rows: task.simulate(controller, steps=4, episodes=rows, seed=1),
    ),
    Entry("Controller.decide", SENSORS, lambda moved: moved.decide()),
    Entry("Controller.options", SENSORS, lambda moved: moved.options()),
    Entry("Controller.outlook", SENSORS, lambda moved: moved.outlook()),
    Entry("Controller.act", SENSORS, lambda moved: moved.act()),
    Entry("Controller.observe", SENSORS, lambda acted: acted.observe({"O0": "s0"})),
    Entry("Controller.update", SENSORS, lambda acted: acted.update({"O0": "s0"})),
    Entry("Controller.copy", SENSORS, lambda started: started.copy()),
]
