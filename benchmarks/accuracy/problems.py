"""Rank every method on `bnnmix.problems`, by its KL from the reference and by its CPU time.

python -m benchmarks.accuracy.problems RESULTS.jsonl [METHOD ...]

Each result is appended to the file, and a rerun skips what is there. To add a method, put a
function in METHODS that takes a problem and returns a posterior, or draws of the latent function
at its test rows.
"""

import functools
import json
import time
import warnings
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import pandas as pd
from numpyro import distributions, infer
from scipy import special

import bnnmix as bm
from benchmarks.shared.markdown import heading, row
from benchmarks.shared.options import parser_for
from benchmarks.shared.peers.networks import nuts_draws
from bnnmix.model import network as forward

DRAWS = 2000
APPROXIMATIONS = (
    "map best_candidate moment_matched laplace last_layer mean_field ensemble partial cold"
)


def numpyro_model(problem):
    """The whole network, readout included, as one would write it without bnnmix."""
    net, normal = problem.network, distributions.Normal()
    inner = numpyro.sample("inner", normal.expand([forward.weight_count(net)]).to_event(1))
    readout = numpyro.sample("readout", normal.expand([forward.feature_count(net)]).to_event(1))
    rows = np.vstack([problem.X, problem.X_test])
    features = forward.features_at(net, *forward.unpack(net, inner, jnp), rows, jnp)
    fitted, new = jnp.split(features @ readout, [len(problem.X)])
    numpyro.sample("y", distributions.Normal(fitted, problem.noise_var**0.5), obs=problem.y)
    numpyro.deterministic("f", new)


def numpyro_nuts(problem):
    model = functools.partial(numpyro_model, problem)
    chains = {"num_chains": 4, "chain_method": "vectorized"}
    return np.array(nuts_draws(model, 1, num_warmup=500, num_samples=DRAWS // 4, **chains)["f"])


def numpyro_variational(problem):
    model = functools.partial(numpyro_model, problem)
    guide = infer.autoguide.AutoNormal(model)
    svi = infer.SVI(model, guide, numpyro.optim.Adam(0.003), infer.Trace_ELBO(8))
    fit = svi.run(jax.random.key(1), 10_000, progress_bar=False)
    predictive = infer.Predictive(model, guide=guide, params=fit.params, num_samples=DRAWS)
    return np.array(predictive(jax.random.key(2))["f"])


def ours(function, **options):
    return lambda p: function(p.network, p.X, p.y, p.noise_var, **options)


# The references were made with seed 0.
METHODS = {
    "exact": lambda p: bm.exact(bm.PriorDraws(p.network, 200_000, 1), p.X, p.y, p.noise_var),
    "infinite_width": ours(bm.infinite_width),
    **{name: ours(bm.sample, method=name, seed=1) for name in ("mclmc", "nuts", "smc")},
    **{name: ours(bm.approximate, method=name, seed=1) for name in APPROXIMATIONS.split()},
    "NumPyro NUTS": numpyro_nuts,
    "NumPyro mean-field": numpyro_variational,
    "reference": ours(bm.reference, seed=1),
}


def prediction(found, problem):
    regression = isinstance(problem.reference, bm.Mixture)
    if isinstance(found, bm.Posterior):
        predict = found.predict if regression else functools.partial(bm.predict_classes, found)
        return predict(problem.X_test)
    if regression:
        return bm.Mixture(np.ones(len(found)), found.T, 0 * found.T + problem.noise_var**0.5)
    # The probit formula, on the logit 4f, as in `predict_classes`.
    chance = special.ndtr(4 * found / np.sqrt(8 / np.pi + 16 * problem.noise_var)).mean(axis=0)
    return np.column_stack([1 - chance, chance])


def measure(method, problem):
    start = time.process_time()
    try:
        found = METHODS[method](problem)
    except ValueError as refusal:  # such as a prior that has no Gaussian limit
        return {"kl": None, "seconds": None, "refusal": str(refusal)}
    seconds = time.process_time() - start
    kl = bm.audit(problem.reference, prediction(found, problem)).kl.mean()
    return {"kl": float(kl), "seconds": seconds}


def digits(kl):
    if np.isnan(kl):
        return "-"
    return np.format_float_positional(round(kl, 4), 2, fractional=False, trim="-")


def main(path, methods):
    warnings.simplefilter("ignore", bm.TrustWarning)
    results = list(map(json.loads, path.read_text().splitlines())) if path.exists() else []
    done = {(result["method"], result["problem"]) for result in results}
    for method in methods:
        for name in (name for name in bm.problems.names() if (method, name) not in done):
            case = {"method": method, "problem": name}
            results.append(case | measure(method, bm.problems.load(name)))
            with path.open("a") as file:
                print(json.dumps(results[-1]), file=file)
    table = pd.DataFrame(results).astype({"kl": float, "seconds": float})
    errors = table.pivot(index="method", columns="problem", values="kl")[bm.problems.names()]
    seconds = table.groupby("method")["seconds"].median()
    heading("Method", "Median", *errors.columns, "CPU seconds")
    for method, median in errors.median(axis=1).sort_values().items():
        row(method, *map(digits, (median, *errors.loc[method])), f"{seconds[method]:.1f}")


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("methods", nargs="*", help=", ".join(METHODS))
    options = parser.parse_args()
    if unknown := set(options.methods) - set(METHODS):
        parser.error(f"unknown methods: {sorted(unknown)}")
    main(options.results, options.methods or METHODS)
