"""Score untuned peers on many tables, and cache the scores for `many_tables.py`.

    python benchmarks/many_peers.py DATA [--only NAME ...] [--models NAME ...] [--jobs N] [--fresh]

It needs catboost, pytabkit and quantile-forest, and nothing of bnnmix. What is cached is skipped.

To keep the run short, on every table, each peer has one seed and cross-validation has three folds.
CatBoost and RealMLP give only a point, so their predictive is that point plus the quantiles of
their errors on held-out training rows. CatBoost's are cross-validated, and it is then refitted.

RealMLP has pytabkit's tuned defaults: one network, trained on four fifths of the rows and stopped
at its best epoch on the last fifth, which also gives its errors. `NETWORKS = 5` cross-validates
them and averages five networks: a stronger peer, at five times the cost. For classes it is stopped
by log loss, and its labels are not smoothed.
"""

import argparse
import sys
import time
from functools import partial

import numpy as np
from joblib import Parallel, delayed
from many_protocol import (
    PEERS,
    QUANTILES,
    class_scores,
    load_cases,
    record,
    recorded,
    regression_scores,
)
from scipy import linalg, optimize, stats
from scipy.spatial.distance import cdist
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import BayesianRidge, LogisticRegressionCV
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

FOLDS = 3
NETWORKS = 1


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


def gaussian(mean, std):
    return mean, stats.norm.ppf(QUANTILES, mean[:, None], std[:, None])


def with_errors(mean, errors):
    return mean, mean[:, None] + np.quantile(errors, QUANTILES)


def ridge(X, y, X_test):
    return gaussian(*BayesianRidge().fit(X, y).predict(X_test, return_std=True))


def matern(A, B):
    """The Matérn 5/2 kernel, and minus twice its derivative in the squared distance."""
    r = np.sqrt(5) * cdist(A, B)
    decay = np.exp(-r)
    return (1 + r + r * r / 3) * decay, 5 / 3 * (1 + r) * decay


def process_loss(logs, X, y):
    """Minus the log evidence, and its gradient in the logs of signal, noise and lengths.

    scikit-learn's process holds an n × n matrix for each length, which wide tables cannot afford.
    """
    signal, noise, scaled = *np.exp(logs[:2]), X / np.exp(logs[2:])
    shape, slope = matern(scaled, scaled)
    factor = linalg.cholesky(signal * shape + noise * np.eye(len(y)), lower=True)
    weights = linalg.cho_solve((factor, True), y)
    half = linalg.lapack.dpotri(factor, lower=True)[0]
    pull = half + np.tril(half, -1).T - np.outer(weights, weights)
    pairs = signal * pull * slope
    lengths = pairs.sum(axis=1) @ scaled**2 - np.sum(scaled * (pairs @ scaled), axis=0)
    gradient = np.r_[signal * np.vdot(pull, shape) / 2, noise * np.trace(pull) / 2, lengths]
    return y @ weights / 2 + np.log(np.diag(factor)).sum(), gradient


def process(X, y, X_test):
    """One length for all inputs, then a length for each from that start and from another."""
    d = X.shape[1]
    bounds = np.log([(1e-3, 1e3), (1e-6, 2.0)] + [(1e-2, 1e4)] * d)
    search = partial(optimize.minimize, jac=True, options={"maxiter": 60, "ftol": 1e-6})

    def shared_loss(logs):
        loss, gradient = process_loss(logs, X, y)
        return loss, np.r_[gradient[:2], gradient[2:].sum()]

    shared = search(shared_loss, np.log([1.0, 0.1, d**0.5]), bounds=bounds[:3])
    starts = np.repeat([shared.x, np.log([1.0, 0.5, 3 * d**0.5])], [1, 1, d], axis=1)
    fits = [search(process_loss, start, (X, y), bounds=bounds) for start in starts]
    # Akaike's criterion decides whether the rows can pay for a length for each input.
    best = min([shared, *fits], key=lambda fit: fit.fun + len(fit.x)).x
    signal, noise, lengths = *np.exp(best[:2]), np.exp(best[2:])
    X, X_test = X / lengths, X_test / lengths
    cross = signal * matern(X, X_test)[0]
    solved = linalg.solve(signal * matern(X, X)[0] + noise * np.eye(len(y)), cross, assume_a="pos")
    return gaussian(y @ solved, np.sqrt(signal + noise - np.sum(cross * solved, axis=0)))


def quantile_forest(X, y, X_test):
    from quantile_forest import RandomForestQuantileRegressor

    model = RandomForestQuantileRegressor(
        300, min_samples_leaf=5, max_samples_leaf=None, random_state=0
    ).fit(X, y)
    return model.predict(X_test, "mean"), model.predict(X_test, list(QUANTILES))


CATBOOST = {"verbose": False, "thread_count": 1, "allow_writing_files": False, "random_seed": 0}


def catboost(X, y, X_test):
    from catboost import CatBoostRegressor

    model = CatBoostRegressor(**CATBOOST)
    errors = y - cross_val_predict(model, X, y, cv=KFold(FOLDS, shuffle=True, random_state=0))
    return with_errors(model.fit(X, y).predict(X_test), errors)


def logistic():
    """Its penalty is chosen by cross-validation, as Bayesian ridge chooses its own."""
    return LogisticRegressionCV(
        cv=FOLDS, l1_ratios=(0,), scoring="neg_log_loss", max_iter=2000, use_legacy_attributes=False
    )


def catboost_classifier():
    from catboost import CatBoostClassifier

    return CatBoostClassifier(**CATBOOST)


def score_regressor(predict, case):
    X, X_test = encoded(case)
    y = case.y.to_numpy(float)
    mean, quantiles = predict(X, (y - y.mean()) / y.std(), X_test)
    return regression_scores(case.y_test, y.mean() + y.std() * mean, y.mean() + y.std() * quantiles)


def score_classifier(make, case):
    X, X_test = encoded(case)
    model = make().fit(X, case.y.to_numpy(str))
    return class_scores(case.y_test, model.classes_, model.predict_proba(X_test))


REALMLP = {"n_cv": NETWORKS, "device": "cpu", "n_threads": 1, "random_state": 0}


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


def score_realmlp_regressor(case):
    from pytabkit import RealMLP_TD_Regressor

    (X, X_test), y = filled(case), case.y.to_numpy(float)
    held = np.random.default_rng(0).permutation(len(y))[len(y) % 5 :].reshape(5, -1)[:NETWORKS]
    model = RealMLP_TD_Regressor(**REALMLP).fit(X, y, val_idxs=held)
    errors = y[held] - np.take_along_axis(model.predict_ensemble(X), held, axis=1)
    return regression_scores(case.y_test, *with_errors(model.predict(X_test), errors))


def score_realmlp_classifier(case):
    from pytabkit import RealMLP_TD_Classifier

    X, X_test = filled(case)
    model = RealMLP_TD_Classifier(val_metric_name="cross_entropy", use_ls=False, **REALMLP)
    model.fit(X, case.y.to_numpy(str))
    return class_scores(case.y_test, model.classes_, model.predict_proba(X_test))


REGRESSORS = {
    "linear": partial(score_regressor, ridge),
    "forest": partial(score_regressor, quantile_forest),
    "process": partial(score_regressor, process),
    "catboost": partial(score_regressor, catboost),
    "realmlp": score_realmlp_regressor,
}
CLASSIFIERS = {
    "linear": partial(score_classifier, logistic),
    "forest": partial(score_classifier, partial(RandomForestClassifier, 500, random_state=0)),
    "catboost": partial(score_classifier, catboost_classifier),
    "realmlp": score_realmlp_classifier,
}


def peers(case):
    return CLASSIFIERS if case.classes else REGRESSORS


def run(case, model):
    start = time.process_time()
    scores = peers(case)[model](case)
    return case, model, scores, time.process_time() - start


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", help="a folder with wide/ and wide-classes/")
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
