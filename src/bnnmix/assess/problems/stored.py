"""A problem and its reference, from its file."""

import functools
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import special

from bnnmix.assess.audit.classes import Averaged
from bnnmix.assess.problems.density import Model
from bnnmix.assess.problems.recipes import RECIPES, Recipe
from bnnmix.inference.sampling.export import data_tree
from bnnmix.model.low_pass import restore_network
from bnnmix.model.network import Network
from bnnmix.predictive.classes import ClassPrediction
from bnnmix.predictive.mixture import Mixture
from bnnmix.predictive.source import Components, Source
from bnnmix.runtime import checks, storage
from bnnmix.runtime.atomic import PathLike
from bnnmix.runtime.checks import Array
from bnnmix.runtime.storage import State

FOLDER = Path(__file__).parent / "data"
# It rises whenever a problem or the scorer changes, so that scores are compared only within one.
VERSION = 2
_MODEL_FIELDS = ("name", "description", "noise_var", "likelihood", "modes", "logit_scale")
_BLIND_SPOTS = {
    "scan": "a mode with less prior mass than one draw of the scan, and a likelihood to match",
    "tempered": "a narrow mode that gains its weight suddenly, with no slope towards it",
    "local": "any mode that chains from its starts miss, and the weights of those that they find",
}


@dataclass(frozen=True, repr=False, eq=False)
class Problem(Model):
    """A model, its data, and draws from its posterior.

    A *position* holds all the weights as one flat vector, whose prior is N(0, I).

    Attributes:
        likelihood: "gaussian", with the known `noise_var`; or "bernoulli" or "softmax", for which
            `y` numbers the classes from 0.
        logit_scale: Where y codes two classes as ±1 under Gaussian noise, what multiplies the
            function to give a logit. Otherwise None.
        positions: The reference's (draws, dimension) draws, chain after chain.
        reference: The predictive at `X_test`, noise included, as a `Mixture`; or for classes, what
            `predict_classes` gives. An audit allows for its sampling noise.
        certificate: What was searched for other modes: "scan", "tempered" or "local".
        modes: Whether the functions are known to have "one" mode, or "several".
        error: The largest standard error of any probability P(y ≤ t) that the reference gives.
        methods: The one that made the reference, and the one that agrees with it.
        gap: The most by which such a probability differs between the two.
        log_evidence: log p(y | X), with its standard error `log_evidence_error`, if it is known.
    """

    name: str
    description: str
    network: Network
    X: Array
    y: Array
    noise_var: float | None
    X_test: Array
    reference: Mixture | ClassPrediction
    error: float
    methods: list[str]
    gap: float
    log_evidence: float | None
    log_evidence_error: float | None
    likelihood: str = "gaussian"
    logit_scale: float | None = None
    modes: str | None = None
    certificate: str | None = None
    positions: Array = field(default_factory=lambda: np.empty((0, 0)))
    chains: int = 1
    state: State = field(default_factory=dict)  # what its file holds

    def __repr__(self) -> str:
        return f"Problem({self.name!r}: {self.description})"

    @property
    def blind_spot(self) -> str:
        """What its certificate cannot see."""
        return _BLIND_SPOTS[self.certificate or "local"]

    def save(self, path: PathLike) -> None:
        """Write a file that `problems.load` reads."""
        model = {name: getattr(self, name) for name in _MODEL_FIELDS}
        storage.write(
            path, self.state | model | {"kind": "problem", "network": self.network.to_state()}
        )

    @functools.cached_property
    def functions(self) -> Array:
        """The reference's joint draws at `X_test`, without noise: (draws, rows[, classes])."""
        return self.predict(self.positions)

    def probabilities(self, functions: Array) -> Array:
        """Each test row's chance of each class, from drawn functions, as `audit` takes them.

        The array remembers each draw's chances, so that the audit allows for their sampling error.
        """
        if self.likelihood == "softmax":
            return Averaged.of(special.softmax(functions, axis=-1))
        if self.logit_scale and self.noise_var:  # the paper's probit formula
            spread = np.sqrt(8 / np.pi + self.logit_scale**2 * self.noise_var)
            chance = special.ndtr(self.logit_scale * np.asarray(functions) / spread)
        elif self.likelihood == "bernoulli":
            chance = special.expit(log_odds(self, np.asarray(functions)))
        else:
            raise ValueError(f"{self.name!r} is a regression, and has no classes.")
        return Averaged.of(np.stack([1 - chance, chance], axis=-1))

    def to_arviz(self) -> Any:
        """An ArviZ `DataTree` of the weights, the data, test draws, and each log density."""
        posterior = {"position": self.positions, "f": self.functions}
        *hidden, (readout, bias) = self.layers(self.positions)
        for depth, (layer, layer_bias) in enumerate(hidden):
            posterior |= {f"weights_{depth}": layer, f"biases_{depth}": layer_bias}
        rng, f = np.random.default_rng(0), self.functions
        if self.noise_var is not None:
            new = f + rng.normal(0, self.noise_var**0.5, f.shape)
        else:
            logits = f if f.ndim == 3 else np.stack([0 * f, f], axis=-1)
            new = (logits + rng.gumbel(size=logits.shape)).argmax(axis=-1)
        groups = {
            "posterior": posterior | {"readout": readout, "readout_bias": bias},
            "sample_stats": {"lp": np.array(list(map(self.log_density, self.positions)))},
            "predictions": {"y_test": new},
            "observed_data": {"y": self.y},
            "constant_data": {"X": self.X, "X_test": self.X_test},
        }
        rows = {"y": ["row"], "X": ["row", "input"], "X_test": ["test_row", "input"]}
        return data_tree(groups, self.chains, **rows, f=["test_row"], y_test=["test_row"])


def log_odds(problem: Problem, functions: Array) -> Array:
    """A method may give a Bernoulli problem a logit for each class. Only their gap matters."""
    pairs = functions.ndim > 2 and functions.shape[-2:] == (len(problem.X_test), 2)
    if problem.likelihood == "bernoulli" and pairs:
        return np.asarray(functions[..., 1] - functions[..., 0])
    return functions


def names() -> list[str]:
    """What `load` accepts."""
    return list(RECIPES)


def load(name: str | PathLike) -> Problem:
    """One of the problems that `names` lists, or a file from `Problem.save`."""
    if name not in RECIPES and Path(name).is_file():
        if (state := storage.read(name)).get("kind") != "problem":
            raise ValueError(f"{name} holds no problem. For a model, use bnnmix.load.")
        return from_state(state["name"], _recipe(state), state)
    recipe = RECIPES[checks.choice("name", str(name), RECIPES)]
    return from_state(str(name), recipe, storage.read(FOLDER / f"{name}.safetensors"))


def _recipe(state: State) -> Recipe:
    rows = state["X"], state["y"], state["X_test"]
    fields = {name: state[name] for name in _MODEL_FIELDS if name != "name"}
    return Recipe(network=restore_network(state["network"]), rows=lambda: rows, **fields)


def from_state(name: str, recipe: Recipe, state: State) -> Problem:
    positions, sampler = state["positions"].astype(float), tuple(state["sampler"])
    given = (recipe.network, state["X"], state["y"], recipe.noise_var, state["X_test"])
    if recipe.noise_var is not None:
        means, stds = (state[part].astype(float) for part in ("means", "latent_stds"))
        sources = [_source(means, stds**2, recipe.noise_var, sampler)]
    else:
        logits = Model(*given, recipe.likelihood).predict(positions).T
        each = logits if logits.ndim == 3 else [0 * logits, logits]
        sources = [_source(components, 0.0, 0.0, sampler) for components in each]
    classes = recipe.noise_var is None or recipe.logit_scale
    return Problem(
        name,
        recipe.description,
        *given,
        ClassPrediction(sources, recipe.logit_scale)
        if classes
        else Mixture.from_source(sources[0]),
        likelihood=recipe.likelihood,
        logit_scale=recipe.logit_scale,
        modes=recipe.modes,
        positions=positions,
        chains=sampler[1],
        state=state,
        **state["record"],
    )


def _source(means: Array, latent_var: Array | float, noise_var: float, sampler: Any) -> Source:
    parts = np.broadcast_arrays(1 / means.shape[1], means, latent_var, 0.0, noise_var)
    return replace(Source.holding(Components(*parts)), sampler=sampler)
