"""What the regressor and the classifier share: inputs, the budget, and files."""

import datetime
import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from bnnmix.candidates.prior import PriorDraws
from bnnmix.estimators.arrays import Inputs, check_same_order
from bnnmix.estimators.encoding import Encoder
from bnnmix.estimators.familiar import Territory
from bnnmix.estimators.inputs import InputMap
from bnnmix.estimators.training import Training
from bnnmix.estimators.unknowns import Unknowns
from bnnmix.inference.data import Data
from bnnmix.inference.exact.posterior import exact
from bnnmix.inference.infinite.posterior import InfinitePosterior
from bnnmix.inference.sampling.arguments import build_model
from bnnmix.inference.sampling.posterior import SampledPosterior
from bnnmix.inference.sampling.sample import run_chains
from bnnmix.inference.stored import restore_posterior
from bnnmix.model.network import Network
from bnnmix.posterior.base import Posterior
from bnnmix.runtime import checks, storage
from bnnmix.runtime.atomic import PathLike
from bnnmix.runtime.checks import Array
from bnnmix.runtime.execution import Execution
from bnnmix.runtime.notices import announce, muted
from bnnmix.runtime.parallel import Cluster
from bnnmix.runtime.storage import State
from bnnmix.tables.schema import Schema

Seed: TypeAlias = int | np.random.Generator | np.random.RandomState | None

METHODS = ("mclmc", "nuts", "smc", "exact", "infinite")
# These have one noise level for all targets, and take the inputs without waves or ramps.
CLOSED_FORM = ("exact", "infinite")
_CHAINS, _DRAWS_IN_ALL = 4, 128
# At effort 1: steps a chain for the samplers, candidates for the scan, and optimiser steps.
_WORK = {"mclmc": 3000, "nuts": 400, "smc": 3, "exact": 20_000, "infinite": 100}
# Longer tables get fewer steps, down to a third, since each step learns more from them.
_FULL_WORK_ROWS = 2000
_FEW_ROWS = 10
_LEAST_EFFORT = 0.2


class NetworkEstimator(BaseEstimator):
    kind: ClassVar[str]  # names the class in a file
    # Work that would give each chain twice this many steps goes to twice the chains instead.
    _enough_steps: ClassVar[float] = math.inf

    method: str
    hidden: Sequence[int]
    activation: str | None
    effort: float
    ignore: Sequence[Hashable] | None
    categorical: Sequence[Hashable] | None
    random_state: Seed
    n_jobs: int | None
    device: str
    progress: bool

    posterior_: Posterior
    target_names_: list[str]
    doubts_: list[str]
    notes_: list[str]
    training_: Training | None
    source_: str | None  # the table's name, which the command line sets
    fitted_at_: str | None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "posterior_")

    def network_inputs(self, X: Inputs) -> Array:
        """X encoded and scaled, as `posterior_.predict` takes it."""
        check_is_fitted(self)
        return self.input_map_.apply(self.encoder_.transform(X))

    def _rows(self, X: Inputs) -> Unknowns:
        check_is_fitted(self)
        return Unknowns(self.encoder_, self.input_map_, X)

    def unusual(self, X: Inputs) -> Array:
        """For each row, whether it is unlike the training data, so that the model extrapolates."""
        check_is_fitted(self)
        encoded = self.encoder_.transform(X)
        outside = self.territory_.outside(self.input_map_.standardise(encoded), encoded)
        return outside | self.encoder_.unfamiliar(X)

    def training_rows(self, purpose: str) -> Training:
        check_is_fitted(self)
        if self.training_ is None:
            raise ValueError(
                f"{purpose} needs the training rows, and this model's file does not hold them. "
                "Fit it again, and save it with its data."
            )
        return self.training_

    def save(self, path: PathLike, data: bool = True) -> None:
        """Write a file that `bnnmix.load` and `bnnmix predict` read.

        Args:
            data: False leaves the training rows out, for a model that is to be shared. It then
                predicts the same, but gives no suggestions or report, and `unusual` knows only
                the inputs' ranges and linear relations.
        """
        check_is_fitted(self)
        storage.write(path, self._state(data))

    def _state(self, data: bool) -> State:
        territory = self.territory_
        if not data:
            territory = replace(territory, landmarks=territory.landmarks[:0])
        settings = {name: _plain(value) for name, value in self.get_params().items()}
        return self._own_state() | {
            "kind": self.kind,
            "settings": settings | {"random_state": self.seed_},
            "schema": self.schema_.to_json(),
            "encoder": self.encoder_.to_json(),
            "inputs": self.input_map_.to_state(),
            "territory": territory.to_state(),
            "target_names": self.target_names_,
            "posterior": self.posterior_.tagged_state(data),
            "training": self.training_.to_state() if data and self.training_ else None,
            "doubts": self.doubts_,
            "notes": self.notes_ if data else [],  # they can quote values
            "source": self.source_,
            "fitted_at": self.fitted_at_,
        }

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[object, ...]:
        if not (self.__sklearn_is_fitted__() and type(self).__module__.startswith("bnnmix.")):
            return super().__reduce_ex__(protocol)
        # Settings keep their own types, and scikit-learn's routing of metadata stays.
        unfitted = {name: value for name, value in vars(self).items() if not name.endswith("_")}
        if self.method == "exact":  # its own pickle keeps what leave-one-out needs
            unfitted["posterior_"] = self.posterior_
        return *storage.reduce(self._state(True)), unfitted

    @classmethod
    def from_state(cls, state: State) -> Self:
        settings = dict(state["settings"])
        for name in ("hidden", "bounds"):
            if isinstance(settings.get(name), list):
                settings[name] = tuple(settings[name])
        model = cls(**settings)
        model.seed_, model.target_names_ = settings["random_state"], state["target_names"]
        model._adopt(Encoder.from_json(state["encoder"]))
        model.schema_ = Schema.from_json(state["schema"])
        model.input_map_ = InputMap.from_state(state["inputs"])
        model.territory_ = Territory.from_state(state["territory"])
        model.posterior_ = restore_posterior(state["posterior"])
        model.training_ = state["training"] and Training.from_state(state["training"])
        if model.training_:
            model.encoder_.schema.marked(model.training_.X)
        model.doubts_, model.notes_ = list(state["doubts"]), list(state["notes"])
        model.source_, model.fitted_at_ = state["source"], state["fitted_at"]
        model._restore(state)
        return model

    def _own_state(self) -> State:
        raise NotImplementedError

    def _restore(self, state: State) -> None:
        raise NotImplementedError

    def _adopt(self, encoder: Encoder) -> None:
        # The command line replaces the schema with its file's, which knows the file's conventions.
        self.encoder_, self.schema_ = encoder, encoder.schema
        self.n_features_in_ = len(encoder.source_names)
        if encoder.named:
            self.feature_names_in_ = np.array(encoder.source_names, dtype=object)

    def _begin_fit(self, X: Inputs, y: ArrayLike, waves: bool, ramps: bool) -> Array:
        """Check the settings, learn the inputs, and return them encoded but not yet scaled."""
        for stale in ("posterior_", "feature_names_in_"):
            self.__dict__.pop(stale, None)
        checks.choice("method", self.method, METHODS)
        checks.number("effort", self.effort)
        self.seed_ = _seed_from(self.random_state)
        name = type(self).__name__
        if y is None:
            raise ValueError(f"{name} requires y to be passed, but the target y is None.")
        check_same_order(X, y)
        self.source_, self.fitted_at_ = None, datetime.date.today().isoformat()
        self._adopt(Encoder.fit(X, self.ignore, self.categorical, name, y))
        self.doubts_, self.notes_ = [], list(self.encoder_.notes)
        with muted():
            encoded = self.encoder_.transform(X)
        self._map_inputs(encoded, waves, ramps)
        if len(encoded) < _FEW_ROWS:
            self.doubts_.append(
                f"With only {len(encoded)} row(s), predictions rest mostly on the prior. "
                "Take them as a rough guide, and add rows."
            )
        return encoded

    def _map_inputs(self, encoded: Array, waves: bool, ramps: bool) -> None:
        plain = InputMap.fit(encoded, self.encoder_.continuous, waves)
        self.input_map_ = plain.with_ramps(encoded, self.encoder_.continuous) if ramps else plain
        self.territory_ = Territory.fit(self.input_map_.standardise(encoded), encoded)

    def _end_fit(self, posterior: Posterior) -> Self:
        self.posterior_ = posterior
        self.doubts_ += posterior.doubts
        if self.method == "mclmc" and self.effort < _LEAST_EFFORT:
            self.doubts_.append(
                f"At an effort of {self.effort:g} the run was too short to settle, so predictions "
                f"may be poor or too sure. Raise effort to {_LEAST_EFFORT} or more."
            )
        announce(self.doubts_, self.notes_)
        return self

    def _network(self, readout_var: float = 1.0, usual: str = "silu") -> Network:
        width = self.input_map_.width
        usual = "relu" if self.method == "infinite" else usual  # ReLU's limit has a closed form
        return Network(width, self.hidden, self.activation or usual, 2.0, 1.0, readout_var, 1.0)

    def _work(self, rows: int) -> int:
        share = np.clip(math.sqrt(_FULL_WORK_ROWS / rows), 1 / 3, 1)
        return math.ceil(_WORK[self.method] * self.effort * share)

    def _execution(self, client: Cluster, checkpoint: PathLike | None) -> Execution:
        how = Execution(self.n_jobs, self.progress, client, checkpoint, self.device)
        if self.method == "infinite" and (client or checkpoint or self.device != "cpu"):
            raise ValueError("method='infinite' takes no cluster, checkpoint or device.")
        return how

    def _closed_form(
        self, how: Execution, inputs: Array, Y: Array, known: Array | None, noise_grid: Array
    ) -> Posterior:
        """The scan or the limit, with the noise inferred within the range of `noise_grid`."""
        network, work = self._network(), self._work(len(inputs))
        if self.method == "exact":
            draws = PriorDraws(network, work, self.seed_)
            with muted():
                return exact(
                    draws, inputs, Y, known, noise_grid=noise_grid, tolerance=1e-4, **vars(how)
                )
        from bnnmix.inference.infinite.evidence_fit import fit_by_evidence

        own = np.zeros(len(Y)) if known is None else known[:, 0]
        best = fit_by_evidence(network, inputs, Y, own, noise_grid[0], work, self.progress)
        self.input_map_ = replace(self.input_map_, gains=best.input_scales)
        data = Data(inputs * best.input_scales, Y, own, np.array([best.noise_var]))
        return InfinitePosterior(best.network, data, None)

    def _sample(
        self,
        how: Execution,
        network: Network,
        inputs: Array,
        Y: Array,
        noise_var: Array | None = None,
        **model: Any,
    ) -> SampledPosterior:
        """What `sample` gives with these arguments, before its warnings."""
        chains, steps = _CHAINS, self._work(len(inputs))
        if steps >= 2 * self._enough_steps and self.method == "mclmc":
            chains, steps = 2 * chains, steps // 2
        most = _DRAWS_IN_ALL // chains
        draws = int(np.clip(steps // 30, 8, most)) if self.method == "mclmc" else most
        built, arrays = build_model(network, inputs, Y, noise_var, **model)
        data = arrays.data._replace(X=np.ascontiguousarray(inputs))  # frees a long table's copy
        run = (self.method, self.seed_, chains, steps, draws, how)
        return run_chains(built, arrays._replace(data=data), *run, compact=True)


def _plain(setting: object) -> object:
    """A setting as JSON can hold it."""
    if isinstance(setting, str) or not isinstance(setting, Iterable):
        return setting
    return [_plain(entry) for entry in setting]


def _seed_from(random_state: Seed) -> int:
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(2**31))
    return checks.integer("random_state", random_state, 0)


def target_names(y: ArrayLike, outputs: int) -> list[str]:
    if hasattr(y, "columns"):
        return list(map(str, y.columns))
    if outputs == 1:
        return ["y" if (name := getattr(y, "name", None)) is None else str(name)]
    return [f"y{i}" for i in range(outputs)]
