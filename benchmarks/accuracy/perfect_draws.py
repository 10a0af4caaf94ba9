"""How often fresh, perfect draws pass the scorer and each audit, and how often flawed ones do.

    python -m benchmarks.accuracy.perfect_draws [PROBLEM ...] [--trials 600]

The draws owe nothing to the stored references. They come from a new scan of the prior or, where no
scan can reach, from new chains of NUTS. Each trial takes its draws from that one large pool.
"""

import warnings

import numpy as np
import pandas as pd

import bnnmix as bm
from benchmarks.shared.markdown import heading, row
from benchmarks.shared.options import parser_for

SEED, EFFECTIVE_SIZE, POOL, CHAIN_POOL = 2027, 150_000, 50_000, 8000
# The trials take turns among these: one long run, four chains, and four chains side by side.
LAYOUTS = ((-1,), (4, -1), (-1, 4))


def pool_for(problem):
    if problem.certificate != "scan":
        sizes = {"chains": 8, "steps": CHAIN_POOL // 4, "draws": CHAIN_POOL // 8}
        chains = bm.sample(**problem.arguments, method="nuts", seed=SEED, **sizes, progress=False)
        f = chains.sample_functions(CHAIN_POOL, SEED)(problem.X_test)
        return f[..., 1] - f[..., 0] if problem.likelihood == "bernoulli" else f

    def scan(count):
        candidates = bm.PriorDraws(problem.network, count, SEED)
        return bm.exact(candidates, problem.X, problem.y, problem.noise_var, progress=False)

    whole = scan(round(1e6 * EFFECTIVE_SIZE / scan(1_000_000).effective_components))
    parts = (whole.sample_functions(POOL // 10, seed)(problem.X_test) for seed in range(10))
    return np.concatenate(list(parts))


def trial(problem, pool, layout, rng):
    """Whether each check passes."""

    def draw(count):
        chosen = rng.choice(pool, count, replace=False)
        return chosen.reshape(*layout, *pool.shape[1:])

    def scores(method):
        return bm.problems.score(lambda *_: method(), problem)["passes"].item()

    def agrees(audit):
        return not audit.summary()["verdict"].eq("resolved").any()

    mean, functions = pool.mean(axis=0), draw(500)
    if isinstance(problem.reference, bm.Mixture):
        other = functions + rng.normal(0, problem.noise_var**0.5, functions.shape)
    else:
        other = problem.probabilities(functions)
    joint = (draws.reshape(-1, mean.size) for draws in (problem.functions, functions))
    return {
        "Scorer, 60 draws": scores(lambda: draw(60)),
        "Scorer, 500 draws": scores(lambda: draw(500)),
        "`audit`": agrees(bm.audit(problem.reference, other)),
        "`audit_functions`": agrees(bm.audit_functions(*joint)),
        "Scorer, deviation × 0.8": scores(lambda: mean + 0.8 * (draw(500) - mean)),
    }


def main(names, trials):
    warnings.simplefilter("ignore")
    rates = {}
    for name in names:
        problem, rng = bm.problems.load(name), np.random.default_rng(SEED)
        pool = pool_for(problem)
        passed = [trial(problem, pool, LAYOUTS[i % len(LAYOUTS)], rng) for i in range(trials)]
        rates[name] = pd.DataFrame(passed).mean()
        if len(rates) == 1:
            heading("Passes", *rates[name].index)
        row(name, *(f"{100 * rate:.0f} %" for rate in rates[name]))
    row("All", *(f"{100 * rate:.1f} %" for rate in pd.DataFrame(rates).mean(axis=1)))


if __name__ == "__main__":
    parser = parser_for(__doc__)
    # New chains seldom find the planted mode of parity, so they would be no perfect draws.
    usual = [name for name in bm.problems.names() if name != "parity"]
    parser.add_argument("problems", nargs="*", default=usual)
    parser.add_argument("--trials", type=int, default=600)
    options = parser.parse_args()
    main(options.problems, options.trials)
