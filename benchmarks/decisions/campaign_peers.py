"""How the peers choose a batch: BoTorch's qLogNEI, and a random forest's upper bound."""

import warnings

import numpy as np

from benchmarks.decisions.campaign_problems import BATCH

_DRAWS = 128
# Left alone, the fit of the hyperparameters takes over a thousand steps on one-hot inputs.
_FIT = {"options": {"maxiter": 75}}
# Among many candidates, qLogNEI chooses from those of highest closed-form expected improvement.
_SHORTLIST = 200


def forest_among(pool, tried, seed):
    from sklearn.ensemble import RandomForestRegressor

    trees = RandomForestRegressor(100, random_state=seed).fit(pool.unit[tried], pool.merit[tried])
    rows = pool.unit.astype(np.float32)
    votes = np.array([tree.predict(rows, check_input=False) for tree in trees.estimators_])
    bound = votes.mean(axis=0) + votes.std(axis=0)
    bound[tried] = -np.inf
    shuffled = np.random.default_rng(seed).permutation(len(bound))  # ties fall at random
    return shuffled[np.argsort(-bound[shuffled], kind="stable")[:BATCH]].tolist()


def _acquisition(X, y, seed):
    import torch
    from botorch.acquisition import qLogNoisyExpectedImprovement
    from botorch.fit import fit_gpytorch_mll
    from botorch.models import SingleTaskGP
    from botorch.sampling import SobolQMCNormalSampler
    from gpytorch.mlls import ExactMarginalLogLikelihood

    warnings.simplefilter("ignore")
    torch.manual_seed(seed)
    X = torch.tensor(X)
    process = SingleTaskGP(X, torch.tensor(y)[:, None])
    fit_gpytorch_mll(ExactMarginalLogLikelihood(process.likelihood, process), optimizer_kwargs=_FIT)
    sampler = SobolQMCNormalSampler(torch.Size([_DRAWS]), seed=seed)
    return qLogNoisyExpectedImprovement(process, X, sampler=sampler)


def botorch_among(pool, tried, seed):
    import torch
    from botorch.acquisition import LogExpectedImprovement
    from botorch.optim import optimize_acqf_discrete

    left = np.setdiff1d(np.arange(len(pool.y)), tried)
    acquisition = _acquisition(pool.unit[tried], pool.merit[tried], seed)
    with torch.no_grad():
        best = acquisition.model.posterior(torch.tensor(pool.unit[tried])).mean.max()
        alone = LogExpectedImprovement(acquisition.model, best)(torch.tensor(pool.unit[left, None]))
    left = left[alone.argsort(descending=True)[:_SHORTLIST].numpy()]
    choices = torch.tensor(pool.unit[left])
    chosen = optimize_acqf_discrete(acquisition, BATCH, choices)[0]
    return left[torch.cdist(chosen, choices).argmin(dim=1).numpy()].tolist()


def botorch_search(formula, points, seed):
    import torch
    from botorch.optim import optimize_acqf

    limits, every = {}, torch.arange(formula.width)
    if formula.prices is not None:
        prices = torch.tensor(formula.prices)
        limits["equality_constraints"] = [(every, torch.ones_like(prices), 1.0)]
        limits["inequality_constraints"] = [(every, -prices, -formula.budget)]
    acquisition = _acquisition(points, formula.function(points), seed)
    cube = torch.tensor([[0.0] * formula.width, [1.0] * formula.width], dtype=torch.float64)
    effort = {"maxiter": 50, "n_burnin": 200, "n_thinning": 4}
    found = optimize_acqf(acquisition, cube, BATCH, 4, 256, effort, **limits)[0]
    return found.numpy()
