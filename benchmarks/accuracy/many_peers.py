"""Score untuned peers on many tables, and cache the scores for `many_tables.py`.

    python -m benchmarks.accuracy.many_peers DATA [--only NAME ...] [--models NAME ...] [--fresh]

Run it with `.venv-peers/bin/python`, after `make peers`. What is cached is skipped.

To keep the run short, on every table, each peer has one seed and cross-validation has three folds.
CatBoost and RealMLP give only a point, so their predictive is that point plus the quantiles of
their errors on held-out training rows. CatBoost's are cross-validated, and it is then refitted.

RealMLP has pytabkit's tuned defaults: one network, trained on four fifths of the rows and stopped
at its best epoch on the last fifth, which also gives its errors.
"""

import sys
import time
from functools import partial

import numpy as np
from joblib import Parallel, delayed
from scipy import stats
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.accuracy.many_protocol import (
    PEERS,
    QUANTILES,
    class_scores,
    load_cases,
    record,
    recorded,
    regression_scores,
)
from benchmarks.shared.options import parser_for
from benchmarks.shared.peers import linear, networks, process, trees


def encoded(case):
    """Numbers are standardised, with a median and a flag for a gap. Text is one-hot."""
    encoder = make_column_transformer(
        (
            make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler()),
            make_column_selector(dtype_include="number"),
        ),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    return encoder.fit_transform(case.X), encoder.transform(case.X_test)


def filled(case):
    """RealMLP scales numbers and embeds text for itself, but takes no gaps."""
    encoder = make_column_transformer(
        (
            SimpleImputer(strategy="median", add_indicator=True),
            make_column_selector(dtype_include="number"),
        ),
        remainder=SimpleImputer(strategy="constant", fill_value="missing"),
    ).set_output(transform="pandas")
    return encoder.fit_transform(case.X), encoder.transform(case.X_test)


def gaussian(peer):
    def predict(*data):
        mean, std = peer(*data)
        return mean, stats.norm.ppf(QUANTILES, mean[:, None], std[:, None])

    return predict


def with_errors(peer):
    def predict(*data):
        mean, errors = peer(*data)
        return mean, mean[:, None] + np.quantile(errors, QUANTILES)

    return predict


def score_regressor(predict, case):
    X, X_test = encoded(case)
    y = case.y.to_numpy(float)
    mean, quantiles = predict(X, (y - y.mean()) / y.std(), X_test)
    return regression_scores(case.y_test, y.mean() + y.std() * mean, y.mean() + y.std() * quantiles)


def score_realmlp(case):
    X, X_test = filled(case)
    found = with_errors(networks.realmlp)(X, case.y.to_numpy(float), X_test)
    return regression_scores(case.y_test, *found)


def score_classifier(predict, case, inputs=encoded):
    (X, X_test), y = inputs(case), case.y.to_numpy(str)
    return class_scores(case.y_test, np.unique(y), predict(X, y, X_test))


REGRESSORS = {
    "linear": partial(score_regressor, gaussian(linear.ridge)),
    "forest": partial(score_regressor, partial(trees.forest, levels=QUANTILES)),
    "process": partial(score_regressor, gaussian(process.process)),
    "catboost": partial(score_regressor, with_errors(trees.catboost)),
    "realmlp": score_realmlp,
}
CLASSIFIERS = {
    "linear": partial(score_classifier, linear.logistic),
    "forest": partial(score_classifier, trees.forest_classifier),
    "catboost": partial(score_classifier, trees.catboost_classifier),
    "realmlp": partial(score_classifier, networks.realmlp_classifier, inputs=filled),
}


def peers(case):
    return CLASSIFIERS if case.classes else REGRESSORS


def run(case, model):
    start = time.process_time()
    scores = peers(case)[model](case)
    return case, model, scores, time.process_time() - start


def main():
    parser = parser_for(__doc__, "wide/ and wide-classes/")
    parser.add_argument("--only", nargs="+", help="tables, or regression, classes or small")
    parser.add_argument("--models", nargs="+", choices=list(REGRESSORS), default=list(REGRESSORS))
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--fresh", action="store_true", help="refit what is cached, too")
    options = parser.parse_args()
    cases = load_cases(options.data, options.only)
    done = set() if options.fresh else recorded(PEERS)
    for case, model, scores, seconds in Parallel(options.jobs, return_as="generator_unordered")(
        delayed(run)(case, model)
        for model in options.models
        for case in cases
        if model in peers(case) and (case.name, model, 0) not in done
    ):
        record(PEERS, case, model, 0, scores)
        shown = ", ".join(f"{name} {value:.4g}" for name, value in scores.items())
        print(f"{case.name}, {model}: {shown} ({seconds:.0f} s)", file=sys.stderr)


if __name__ == "__main__":
    main()
