"""The choice of one node's model, beside the better of scikit-learn's linear model and histogram gradient boosting."""

import time

import numpy as np
from sklearn import datasets, ensemble, linear_model, model_selection, pipeline, preprocessing

from benchmarks.harness import Table, figure, geometric_mean
from sepset.learning.parameters.selection import best_local


def _tables():
    random = np.random.default_rng(0)
    numbers = random.normal(size=(2000, 8))
    for name in "iris", "wine", "breast_cancer":
        yield name, *getattr(datasets, f"load_{name}")(return_X_y=True)
    yield "diabetes", *datasets.load_diabetes(return_X_y=True)
    yield "Friedman 1", *datasets.make_friedman1(1500, noise=1, random_state=0)
    yield "Friedman 2", *datasets.make_friedman2(800, noise=50, random_state=0)
    yield "noisy exclusive or", numbers, 1 * ((numbers[:, 0] * numbers[:, 1] > 0) ^ (random.random(2000) < 0.05))
    yield "products", numbers, (numbers[:, :2] * numbers[:, 2:4]).sum(axis=1) + random.normal(0, 0.5, 2000)


def _ours(effort):
    def fit(rows, values):
        states = () if values.dtype.kind == "f" else tuple(map(str, np.unique(values)))
        names = [f"X{number}" for number in range(rows.shape[1])]
        node = best_local(states, names, [()] * len(names), values, list(rows.T), effort=effort)
        return lambda new: node.probabilities(list(new.T)) if states else node.moments(list(new.T))[0]

    return fit


def _theirs(regressor, classifier):
    def fit(rows, values):
        is_number = values.dtype.kind == "f"
        model = pipeline.make_pipeline(preprocessing.StandardScaler(), regressor if is_number else classifier)
        model.fit(rows, values)
        return model.predict if is_number else model.predict_proba

    return fit


def _cross_validated(fit, rows, values):
    """Return the RMSE or the log loss, and the processor's time to fit and to predict."""
    is_number, losses, times = values.dtype.kind == "f", [], np.zeros(2)
    for old, new in model_selection.KFold(5, shuffle=True, random_state=0).split(rows):
        start = time.process_time()
        predict = fit(rows[old], values[old])
        middle, found = time.process_time(), predict(rows[new])
        times += middle - start, time.process_time() - middle
        losses.extend((found - values[new]) ** 2 if is_number else -np.log(found[range(len(new)), values[new]]))
    return np.mean(losses) ** (0.5 if is_number else 1), times


def run() -> list[Table]:
    table = Table(
        "One variable given all the others",
        "Five-fold RMSE or log loss over that of the better peer, and time over that of boosting. A target's model is "
        "chosen thoroughly, and any other node's quickly.",
        ["Table", "Thorough: loss", "fit", "predict", "Quick: loss", "fit", "predict"],
    )
    linear = _theirs(linear_model.Ridge(), linear_model.LogisticRegression(max_iter=500))
    boosting = _theirs(ensemble.HistGradientBoostingRegressor(), ensemble.HistGradientBoostingClassifier())
    warm, ratios = datasets.make_friedman1(2000, random_state=0), []
    _ours("thorough")(*warm)(warm[0])
    for name, rows, values in _tables():
        loss, times = _cross_validated(boosting, rows, values)
        best, cells = min(loss, _cross_validated(linear, rows, values)[0]), []
        for effort in "thorough", "quick":
            own, own_times = _cross_validated(_ours(effort), rows, values)
            cells += [own / best, *(own_times / times)]
        ratios.append(cells[0])
        table.add(name, *map(figure, cells))
    table.summary = f"The thorough loss is {figure(geometric_mean(ratios))} of the better peer's, as a geometric mean."
    return [table]
