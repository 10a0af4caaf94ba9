"""Forests and boosting."""

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import KFold, cross_val_predict

CATBOOST = {"verbose": False, "allow_writing_files": False, "random_seed": 0}


def forest(X, y, X_new, levels):
    """Gives the mean, and the quantiles at these levels."""
    from quantile_forest import RandomForestQuantileRegressor

    model = RandomForestQuantileRegressor(
        300, min_samples_leaf=5, max_samples_leaf=None, random_state=0
    ).fit(X, y)
    return model.predict(X_new, "mean"), model.predict(X_new, list(levels))


def forest_classifier(X, y, X_new):
    return RandomForestClassifier(500, random_state=0).fit(X, y).predict_proba(X_new)


def catboost(X, y, X_new, threads=1, **settings):
    """Gives a point, and its cross-validated errors on the training rows."""
    from catboost import CatBoostRegressor

    model = CatBoostRegressor(thread_count=threads, **CATBOOST, **settings)
    errors = y - cross_val_predict(model, X, y, cv=KFold(3, shuffle=True, random_state=0))
    return model.fit(X, y).predict(X_new), errors


def catboost_gaussian(X, y, X_new):
    """On every core, with its errors as one deviation, which gives it a density."""
    point, errors = catboost(X, y, X_new, threads=-1)
    return point, np.full(len(point), np.sqrt(np.mean(errors**2)))


def catboost_monotone(X, y, X_new, signs):
    # As text, since scikit-learn cannot clone a model that was given a list.
    return catboost(X, y, X_new, monotone_constraints=f"({','.join(map(str, signs))})")


def catboost_classifier(X, y, X_new):
    from catboost import CatBoostClassifier

    return CatBoostClassifier(thread_count=1, **CATBOOST).fit(X, y).predict_proba(X_new)


def ngboost(X, y, X_new):
    """The number of trees is chosen on a fifth of the rows, and then all are refitted."""
    from ngboost import NGBRegressor

    cut, options = len(y) // 5, {"verbose": False, "random_state": 0}
    pilot = NGBRegressor(n_estimators=2000, early_stopping_rounds=100, **options)
    pilot.fit(X[cut:], y[cut:], X[:cut], y[:cut])
    model = NGBRegressor(n_estimators=pilot.best_val_loss_itr + 1, **options).fit(X, y)
    found = model.pred_dist(X_new).params
    return found["loc"], found["scale"]
