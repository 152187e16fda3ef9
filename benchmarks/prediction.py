"""Learning for a target, beside the better of scikit-learn's linear model and histogram gradient boosting."""

import logging
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import sepset as ss
from benchmarks.harness import SHARED, Table, all_cores, figure, geometric_mean, process_cost, seconds, timed

FOLDS, EMPTY_SHARE, LEAST_PROBABILITY = 5, 0.3, 1e-15


class Task(NamedTuple):
    """A file in the shared data, or a loader of scikit-learn's, with the column to predict."""

    source: str
    target: str
    is_number: bool = False
    dropped: tuple[str, ...] = ()
    all_labels: bool = False

    def frame(self) -> pd.DataFrame:
        if self.source.startswith("load_"):
            frame = getattr(datasets, self.source)(as_frame=True).frame
        else:
            separator = "\t" if ".tsv" in self.source else ","
            frame = pd.read_csv(SHARED / "data" / self.source, sep=separator, na_values="*")
        frame = frame.drop(columns=list(self.dropped))
        for name, column in frame.items():
            is_class = name == self.target and not self.is_number
            if self.all_labels or is_class or not pd.api.types.is_numeric_dtype(column):
                frame[name] = column.map(str, na_action="ignore").astype("category")
        return frame


TASKS = {
    "credit-approval": Task("credit-approval.tsv", "A16"),
    "pima-diabetes": Task("pima-diabetes.tsv", "Outcome"),
    "german-credit": Task("german-credit.tsv", "credit_risk"),
    "adult": Task("adult.tsv.gz", "Income"),
    "soybean": Task("soybean.csv", "Class", all_labels=True),
    "auto-mpg": Task("auto-mpg.tsv", "mpg", True),
    "wine-quality-red": Task("wine-quality-red.tsv", "quality", True),
    "seoul-bike": Task("seoul-bike.tsv.gz", "RentedBikeCount", True),
}
OTHER_OUTCOMES = tuple(f"C{number}" for number in range(113, 125) if number != 121)
FURTHER_TASKS = {
    "myocardial-infarction": Task("myocardial-infarction.tsv.gz", "C121", dropped=("C1", *OTHER_OUTCOMES)),
    "nhefs": Task("nhefs.csv", "wt82_71", True),
    "card-schooling": Task("card-schooling.csv", "lwage", True),
    "house-votes": Task("house-votes-84.csv", "Class"),
    "colon-alon": Task("colon-alon.csv.gz", "tissue"),
    "breast-cancer": Task("load_breast_cancer", "target"),
    "diabetes": Task("load_diabetes", "target", True),
    "wine": Task("load_wine", "target"),
    "iris": Task("load_iris", "target"),
    "digits": Task("load_digits", "target"),
}

Predictor = Callable[[pd.DataFrame], np.ndarray]


def boosting(task: Task):
    return (HistGradientBoostingRegressor if task.is_number else HistGradientBoostingClassifier)(random_state=0)


def linear(task: Task):
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_include="category")),
        remainder=make_pipeline(SimpleImputer(), StandardScaler()),
    )
    return make_pipeline(columns, RidgeCV() if task.is_number else LogisticRegression(max_iter=2000))


def peer(estimator, task: Task, rows: pd.DataFrame) -> Predictor:
    estimator.fit(rows.drop(columns=task.target), rows[task.target])
    return estimator.predict if task.is_number else estimator.predict_proba


def ours(task: Task, rows: pd.DataFrame) -> Predictor:
    network = ss.learn(rows, target=task.target)
    states = [] if task.is_number else sorted(rows[task.target].unique())
    wanted = [f"{task.target}={state}" for state in states] or f"{task.target}.mean"
    return lambda new: network.predict(new, [task.target], unknown="missing")[wanted].to_numpy()


def folds(task: Task, frame: pd.DataFrame) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    splitter = (KFold if task.is_number else StratifiedKFold)(FOLDS, shuffle=True, random_state=0)
    for training, held in splitter.split(frame, frame[task.target]):
        yield frame.iloc[training], frame.iloc[held]


def losses(task: Task, predictor: Predictor, held: pd.DataFrame) -> np.ndarray:
    """Return [whole or emptied, row]: the squared errors, or the log losses."""
    rows, truth = held.drop(columns=task.target), held[task.target]
    emptied = rows.mask(np.random.default_rng(0).random(rows.shape) < EMPTY_SHARE)
    found = np.array([predictor(rows), predictor(emptied)])
    if task.is_number:
        return (found - truth.to_numpy()) ** 2
    return -np.log(found[:, np.arange(len(rows)), truth.cat.codes].clip(LEAST_PROBABILITY))


def pooled(task: Task, by_fold: Sequence[np.ndarray]) -> np.ndarray:
    means = np.hstack(by_fold).mean(axis=1)
    return np.sqrt(means) if task.is_number else means


def losses_of_each(task: Task, training: pd.DataFrame, held: pd.DataFrame) -> list[np.ndarray]:
    predictors = ours(task, training), peer(linear(task), task, training), peer(boosting(task), task, training)
    return [losses(task, predictor, held) for predictor in predictors]


def accuracy(title: str, tasks: dict[str, Task], pool: Executor) -> Table:
    table = Table(
        title,
        f"`learn(data, target=...)` by {FOLDS}-fold cross-validation: log loss, or RMSE for a number. The peer is the "
        "better of scikit-learn's linear model and its histogram gradient boosting on each table. "
        f"Then {EMPTY_SHARE:.0%} of the held-out cells are emptied at random; the "
        "linear model gets means for those, and boosting takes them as they are.",
        ["Table", "Whole rows", "Peer", "Ratio", "Cells empty", "Peer", "Ratio"],
    )
    ratios = []
    jobs = [[pool.submit(losses_of_each, task, *fold) for fold in folds(task, task.frame())] for task in tasks.values()]
    for (name, task), own_jobs in zip(tasks.items(), jobs, strict=True):
        found = zip(*(job.result() for job in own_jobs), strict=True)
        own, *others = (pooled(task, by_fold) for by_fold in found)
        best = np.min(others, axis=0)
        ratios.append(own / best)
        table.add(
            name, *(cell for a, b in zip(own, best, strict=True) for cell in (figure(a), figure(b), f"{a / b:.2f}"))
        )
    whole, emptied = np.transpose(ratios)
    table.summary = (
        f"Geometric means: {geometric_mean(whole):.2f} on whole rows, where the worst is {whole.max():.2f}, and "
        f"{geometric_mean(emptied):.2f} with empty cells."
    )
    return table


def adult_times(copies: int) -> pd.DataFrame:
    """Return adult with each row repeated, and made distinct by a new sampling weight."""
    frame = pd.concat([TASKS["adult"].frame()] * copies, ignore_index=True)
    frame["fnlwgt"] += np.random.default_rng(0).integers(0, copies * 100, len(frame)) * (copies > 1)
    return frame


def speed() -> Table:
    table = Table(
        "Time and memory",
        "On adult, and on ten times its rows. Prediction is of the rows that have no missing value. Peak memory is "
        "that of a process that reads the table and learns.",
        ["Rows", "Learn, s", "Boosting, s", "Ratio", "Predict, s", "Boosting, s", "Ratio", "Peak, MB", "Boosting, MB"],
    )
    task = TASKS["adult"]
    for copies in (1, 10):
        frame = adult_times(copies)
        new = frame.dropna().drop(columns=task.target)
        learners = [lambda rows=frame: ours(task, rows), lambda rows=frame: peer(boosting(task), task, rows)]
        predictors, learning = zip(*map(timed, learners), strict=True)
        if copies == 1:  # Those first calls also loaded their code.
            learning = [seconds(learner, 5, 5) for learner in learners]
        cells = []
        for own, other in (learning, [seconds(partial(predictor, new), 2, 5) for predictor in predictors]):
            cells += [figure(own), figure(other), f"{own / other:.2f}"]
        peaks = [
            process_cost([sys.executable, "-m", "benchmarks.prediction", who, copies])[1] for who in ("ours", "peer")
        ]
        table.add(f"{len(frame):,}", *cells, *(f"{peak:,.0f}" for peak in peaks))
    return table


def run() -> list[Table]:
    warnings.simplefilter("ignore")
    logging.getLogger("sepset").setLevel(logging.ERROR)
    with all_cores() as pool:
        tables = [accuracy("Eight tables", TASKS, pool), accuracy("Further tables", FURTHER_TASKS, pool)]
    return [*tables, speed()]


if __name__ == "__main__":
    adult, rows = TASKS["adult"], adult_times(int(sys.argv[2]))
    ours(adult, rows) if sys.argv[1] == "ours" else peer(boosting(adult), adult, rows)
