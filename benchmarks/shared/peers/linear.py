"""Linear models."""

from sklearn.linear_model import BayesianRidge, LogisticRegressionCV


def ridge(X, y, X_new):
    """Gives the mean and the deviation."""
    return BayesianRidge().fit(X, y).predict(X_new, return_std=True)


def logistic(X, y, X_new):
    """Its penalty is chosen by cross-validation, as Bayesian ridge chooses its own."""
    model = LogisticRegressionCV(
        cv=3, l1_ratios=(0,), scoring="neg_log_loss", max_iter=2000, use_legacy_attributes=False
    )
    return model.fit(X, y).predict_proba(X_new)
