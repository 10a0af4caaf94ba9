"""A fitted model: all that decisions, reports and the command line may ask of one."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bnnmix.fitting import scores
from bnnmix.fitting.draws import Functions
from bnnmix.fitting.groupings.components import components_frame
from bnnmix.fitting.groupings.labels import EACH_ROW, Groups, label_table, level_numbers
from bnnmix.fitting.inputs.arrays import Inputs
from bnnmix.fitting.inputs.columns import Columns
from bnnmix.fitting.inputs.domain import TrainingDomain
from bnnmix.fitting.inputs.factors import is_design
from bnnmix.fitting.inputs.space import InputSpace
from bnnmix.fitting.inputs.unknowns import Unknowns
from bnnmix.fitting.inputs.variables import Input
from bnnmix.fitting.law import Law
from bnnmix.fitting.monotone.directions import pass_count
from bnnmix.fitting.plan import Plan
from bnnmix.fitting.rows import Rows
from bnnmix.fitting.settings import Settings
from bnnmix.fitting.targets.maps import TargetMap, error_bars
from bnnmix.inference.sampling.diagnostics import Diagnostics
from bnnmix.inference.sampling.posterior import SampledPosterior
from bnnmix.inference.stored import restore_posterior
from bnnmix.posterior.base import Posterior
from bnnmix.posterior.fitted import Fitted
from bnnmix.predictive.classes import ClassPrediction
from bnnmix.predictive.mixture import Mixture
from bnnmix.predictive.support import Support
from bnnmix.runtime import storage
from bnnmix.runtime.atomic import PathLike
from bnnmix.runtime.checks import Array
from bnnmix.runtime.notices import DataWarning, muted, warn
from bnnmix.runtime.storage import State
from bnnmix.tables.categories import level_finder
from bnnmix.tables.names import find
from bnnmix.tables.origin import listed
from bnnmix.tables.schema import Schema


@dataclass(frozen=True, repr=False)
class FittedModel:
    """Its *outputs* are its targets, or its classes.

    Attributes:
        rows: What it was fitted to, unless it was saved without them.
        schema: How to read its inputs from a file.
        source: The name of its table.
        law: What the fit made of the trend.
    """

    plan: Plan
    posterior: Posterior
    domain: TrainingDomain
    rows: Rows | None
    schema: Schema
    doubts: list[str]
    notes: list[str]
    fitted_at: str | None
    source: str | None = None
    target_map: TargetMap | None = None
    error_var: Array | None = None  # standardised, of the training rows' typical error bar
    logit_scale: float | None = None  # for coded classes
    units: dict[str, str] = field(default_factory=dict)  # of the targets whose cells had one
    law: Law | None = None
    components: Sequence[Sequence[str | float]] = ()  # the rows of `variance_components`

    @property
    def settings(self) -> Settings:
        return self.plan.settings

    @property
    def columns(self) -> Columns:
        return self.plan.encoder.columns

    @property
    def inputs(self) -> list[Input]:
        return self.plan.encoder.inputs

    @property
    def space(self) -> InputSpace:
        return self.plan.space

    @property
    def directions(self) -> dict[str, int]:
        """By input, 1 if every output only rises with it, and −1 if it only falls."""
        return {direction.name: direction.sign for direction in self.plan.directions}

    @property
    def group_names(self) -> list[str]:
        """The columns of labels that it was fitted with."""
        names = (name for grouping in self.plan.groupings for name in grouping.columns)
        return [name for name in dict.fromkeys(names) if name != EACH_ROW]

    def known_groups(self, groups: Groups, rows: int) -> Array:
        """(rows, groupings): whether each row names a level that the fit saw."""
        return level_numbers(self.plan.groupings, label_table(groups, rows, self.group_names)) >= 0

    @property
    def variance_components(self) -> pd.DataFrame | None:
        several = len(self.target_names) > 1
        return components_frame(self.components, several) if self.components else None

    @property
    def choices(self) -> list[str]:
        """What held-out rows chose for the targets, in words."""
        return self.plan.choices

    @property
    def classes(self) -> Array:
        return np.asarray(self.plan.classes)

    @property
    def sampler_doubts(self) -> Sequence[str]:
        """Those of the `doubts` that are about the inference, and not about the data."""
        return self.posterior.doubts

    @property
    def diagnostics(self) -> Diagnostics | None:
        """None unless it was sampled, and still has its chains' records."""
        posterior = self.posterior
        recorded = isinstance(posterior, SampledPosterior) and "prediction" in posterior.draws.trace
        return posterior.diagnostics if recorded else None  # type: ignore[attr-defined]

    @property
    def candidate_counts(self) -> tuple[int, float]:
        """How many there are, and how many of equal weight they are worth."""
        return len(self.posterior.weights), self.posterior.effective_components

    @property
    def log_evidence(self) -> float | None:
        return self.posterior.log_evidence

    @property
    def networks(self) -> Fitted | None:
        """The sampled networks, if another program could predict from them and `exported` alone."""
        sampled = isinstance(self.posterior, SampledPosterior) and self.logit_scale is None
        return self.posterior.members(slice(None)) if sampled else None  # type: ignore[attr-defined]

    @property
    def target_names(self) -> list[str]:
        return self.plan.target_names

    @property
    def classify(self) -> bool:
        return self.plan.classes is not None

    @property
    def output_names(self) -> list[str]:
        return self.target_names if self.plan.classes is None else list(map(str, self.plan.classes))

    @property
    def supports(self) -> list[Support]:
        return [reading.support for reading in self.plan.readings]

    @property
    def is_smooth(self) -> bool:
        """Whether it has no features for fine structure."""
        return self.plan.input_map.width == len(self.plan.input_map.sources)

    @property
    def is_design(self) -> bool:
        """Whether its rows are a designed experiment."""
        return self.rows is not None and is_design(self.rows.X)

    @property
    def passes(self) -> int:
        """How many times a row's prediction evaluates the networks."""
        return pass_count(self.plan.directions)

    def relevance(self) -> pd.Series:
        """How much each input counts in the training domain's distances, the most first."""
        shares = np.bincount(self._owners(), self.domain.weights)[: len(self.inputs)]
        names = [input_.name for input_ in self.inputs]
        return pd.Series(shares, names).sort_values(ascending=False, kind="stable")

    def spreads(self) -> Array:
        """The deviation of each output over the training rows. A chance's counts as a half."""
        if self.classify:
            return np.full(len(self.output_names), 0.5)
        return self.training_rows("This").deviations()

    def with_settings(self, **changes: Any) -> "FittedModel":
        return replace(self, plan=replace(self.plan, settings=replace(self.settings, **changes)))

    def find_input(self, wanted: Hashable) -> str:
        """A column that the fit saw, by name or by position."""
        names = self.columns.source_names
        if isinstance(wanted, int) and str(wanted) not in names and 0 <= wanted < len(names):
            return names[wanted]
        return find(str(wanted), names, "The model")

    def find_output(self, wanted: Hashable | None) -> int:
        """The position of an output. None is the only target, or the second of two classes."""
        names = self.output_names
        if wanted is None:
            if len(names) > 1 + self.classify:
                what = "classes" if self.classify else "targets"
                raise ValueError(
                    f"The model has the {what} {listed(names)}. Name one as the target."
                )
            return len(names) - 1
        if not self.classify:
            return names.index(find(str(wanted), names, "The model's list of targets"))
        label = str(wanted)
        if (
            position := names.index(label) if label in names else level_finder(names)(label)
        ) is None:
            raise ValueError(f"The model has no class {wanted!r}. Name one of {listed(names, 20)}.")
        return position

    def output_label(self, output: int) -> str:
        name = self.output_names[output]
        return f"chance that {self.target_names[0]} is {name}" if self.classify else name

    def training_rows(self, purpose: str) -> Rows:
        """As the model took them: a lone far value is only a limit."""
        if (rows := self.rows) is None:
            raise ValueError(
                f"{purpose} needs the training rows, and this model's file does not hold them. "
                "Fit it again, and save it with its data."
            )
        if not any(reading.lone for reading in self.plan.readings):
            return rows
        columns = zip(self.plan.readings, rows.values.T, rows.flags.T, strict=True)
        y, flags = map(np.column_stack, zip(*(r.records(y, f) for r, y, f in columns), strict=True))
        return replace(rows, y=pd.DataFrame(y, rows.y.index, rows.y.columns), censored=flags)

    def typed(self, X: Inputs) -> pd.DataFrame:
        """The inputs as numbers, categories and dates. It warns of nothing."""
        return self.columns.typed(X, [])

    def read(self, X: Inputs) -> pd.DataFrame:
        """The same, with warnings of unseen categories and new gaps. Every term has a value."""
        typed = self.plan.encoder.read(X)
        if trend := self.plan.input_map.trend:
            trend.check(self.plan.encoder, self.plan.encoder.matrix(typed))
        return typed

    def coordinates(self, X: Inputs) -> Array:
        """X as standardised numbers, in which distances and straight lines have a meaning."""
        return self.plan.input_map.standardise(self.plan.encoder.matrix(self.typed(X)))

    def network_inputs(self, X: Inputs) -> Array:
        return self._unknowns(X).inputs[:, : self.posterior.network.columns]

    def unusual(self, X: Inputs) -> Array:
        """For each row, whether it lies outside the training domain."""
        return self.unusual_inputs(X, fewest=False).to_numpy().any(axis=1)

    def unusual_inputs(self, X: Inputs, fewest: bool = True) -> pd.DataFrame:
        """For each row and input, whether that is a reason why the row lies outside."""
        encoded = self.plan.encoder.matrix(typed := self.typed(X))
        faults = self.domain.faults(self.plan.input_map.places(encoded), encoded, fewest)
        found = self.plan.encoder.unfamiliar(typed)
        rows, places = np.nonzero(faults)
        found[rows, self._owners()[places]] = True
        index = X.index if isinstance(X, pd.DataFrame) else None
        return pd.DataFrame(found, index, [input_.name for input_ in self.inputs])

    def unseen_bends(self, X: Inputs) -> list[str]:
        """A sentence, if some row lies where the data cannot show the function's shape."""
        return self.plan.encoder.unseen_bends(self.typed(X))

    def unusual_names(self, X: Inputs) -> str:
        """The inputs at fault, for a message: those of most rows first."""
        return at_fault(self.unusual_inputs(X).sum())

    def _owners(self) -> Array:
        """The input behind each of the domain's columns."""
        return self.plan.encoder.owners[self.plan.input_map.sources]

    def predict(
        self,
        X: Inputs,
        noise: bool = True,
        y_std: ArrayLike | None = None,
        groups: Groups | None = None,
    ) -> list[Mixture]:
        """Each target's distribution; see `BNNRegressor.predict_dist`."""
        return self._predict(self._unknowns(X), noise, y_std, groups)

    def _predict(
        self,
        rows: Unknowns,
        noise: bool = True,
        y_std: ArrayLike | None = None,
        groups: Groups | None = None,
    ) -> list[Mixture]:
        posterior, targets = self.posterior, self.target_map
        assert targets is not None
        known, batch = np.zeros((len(rows.inputs), posterior.outputs)), self._place(rows, groups)
        if y_std is not None:
            if self.error_var is None or not noise:
                raise ValueError(
                    "y_std applies only with noise, and to a model that was fitted with error "
                    "bars. Leave it out."
                )
            centres = known
            if any(targets.transforms):  # an error bar's size on that scale depends on the value
                latent = posterior.mixtures(rows.inputs, False, known)
                centres = np.column_stack([mixture.mean() for mixture in latent])
            known = (error_bars(y_std, *known.shape) / targets.stretch(centres)) ** 2
        elif noise and self.error_var is not None:
            known += self.error_var
        standard = rows.mixtures(posterior, noise, known, *batch)
        return [
            Mixture.from_source(
                dist.source.rescale(scale, centre), support if noise else support.unrounded()
            )
            for dist, scale, centre, support in zip(
                standard, targets.scale, targets.centre, self.supports, strict=True
            )
        ]

    def _place(self, rows: Unknowns, groups: Groups | None) -> list[Array]:
        """Tell the rows their levels. Their batches, if the model has such, are returned."""
        if groups is None:
            return []
        if not self.group_names:
            raise ValueError("groups applies only to a model that was fitted with them.")
        levels, batches = self.plan.levels(label_table(groups, len(rows.inputs), self.group_names))
        rows.in_groups(levels)
        return batches

    def predict_classes(self, X: Inputs, groups: Groups | None = None) -> ClassPrediction:
        self._place(rows := self._unknowns(X), groups)
        logits = rows.logits(self.posterior)
        return ClassPrediction([logits], self.logit_scale, self.posterior.outputs)

    def means(self, dists: list[Mixture]) -> Array:
        """(rows, targets), with a warning if a far tail sets any."""
        assert self.target_map is not None
        return np.column_stack([self.target_map.checked_mean(*pair) for pair in enumerate(dists)])

    def expected(self, X: Inputs) -> Array:
        """(rows, outputs) means or probabilities. It warns of nothing."""
        with muted():
            if self.classify:
                return self.predict_classes(X).probabilities()
            return np.column_stack([dist.mean() for dist in self.predict(X)])

    def draw(self, count: int, seed: int = 0, in_bulk: bool = False) -> Functions:
        """Whole functions, each with its own noise.

        Pass `in_bulk` if they are only to be averaged over many rows. They then obey a model's
        directions closely rather than exactly, which is many times quicker.
        """

        def noisy(X: Inputs) -> list[Mixture]:
            return self._predict(Unknowns(self.plan.encoder, self.plan.input_map, self.typed(X)))

        return Functions(
            self.plan,
            self.posterior,
            self.target_map,
            self.logit_scale,
            noisy,
            count,
            seed,
            in_bulk,
        )

    def probabilities_of(self, classes: Sequence[object] | Array, X: Inputs) -> Array:
        """With a column for each of `classes`, of which the model may have seen only some."""
        seen_chances, names = self.expected(X), list(map(str, classes))
        wide = np.zeros((len(seen_chances), len(names)))
        wide[:, list(map(names.index, self.output_names))] = seen_chances
        return wide

    def score(self, rows: Rows, seed: int = 0) -> dict[str, pd.DataFrame]:
        """For each target, a line for each row that has it. Every row is of a new batch."""
        if rows.classes is not None:
            chances = self.probabilities_of(rows.classes, rows.X)
            return {self.target_names[0]: scores.class_scores(chances, rows.y.iloc[:, 0])}
        with muted():
            dists = self.predict(rows.X, y_std=rows.y_std)
        return {
            name: scores.number_scores(dist[seen], rows.y[name][seen], flags[seen], seed)
            for name, dist, flags in zip(self.target_names, dists, rows.flags.T, strict=True)
            if (seen := rows.y[name].notna().to_numpy()).any()
        }

    def exported(self) -> State:
        """All but the networks that another program needs in order to predict as this does."""
        targets = self.target_map
        return {
            "columns": [input_.exported() for input_ in self.inputs],
            "map": self.plan.input_map.to_state(),
            "directions": [
                vars(direction) | {"input": self.columns.schema.names.index(direction.name)}
                for direction in self.plan.directions
            ],
            "domain": self.domain.exported() | {"owners": self._owners()},
            "targets": targets and list(zip(targets.centre, targets.scale, strict=True)),
        }

    def save(self, path: PathLike, data: bool = True) -> None:
        storage.write(path, self.to_state(data))
        if not data and self.rows and (settings := self.plan.input_map.settings) is not None:
            repeats = 1 - len(settings) / len(self.rows)
            warn(
                f"{repeats:.0%} of the training rows repeat another's inputs, and the model "
                "remembers the classes of such settings. That would give rows away, so the file "
                "leaves it out. It predicts a setting that was seen as it does a new one, which is "
                "less sharply.",
                DataWarning,
            )

    def to_state(self, data: bool) -> State:
        domain = self.domain if data else replace(self.domain, landmarks=self.domain.landmarks[:0])
        return self.plan.to_state(data) | {
            "kind": "classifier" if self.classify else "regressor",
            "schema": self.schema.to_json(),
            "domain": vars(domain),
            "posterior": self._posterior_state(data),
            "training": self.rows.to_state() if data and self.rows else None,
            "doubts": self.doubts,
            "notes": self.notes if data else [],  # they can quote values
            "source": self.source,
            "units": self.units,
            "law": self.law and vars(self.law),
            "components": self.components,
            "fitted_at": self.fitted_at,
            "targets": self.target_map and vars(self.target_map),
            "error_var": self.error_var,
            "logit_scale": self.logit_scale,
        }

    def _posterior_state(self, data: bool) -> State:
        state = self.posterior.tagged_state(data)
        if not data and self.plan.input_map.settings is not None:
            state["fitted"]["level_shifts"] = state["fitted"]["level_shifts"][..., :0]
        return state

    @staticmethod
    def from_state(state: State) -> "FittedModel":
        plan = Plan.from_state(state)
        known = plan.encoder.columns, plan.target_names, plan.classes
        rows = state["training"] and Rows.from_state(state["training"], *known)
        if rows and not plan.space.extents:  # files before format 4 do not hold it
            plan = replace(plan, space=InputSpace.of(rows.X))
        return FittedModel(
            plan,
            restore_posterior(state["posterior"]),
            TrainingDomain(**state["domain"]),
            rows,
            Schema.from_json(state["schema"]),
            list(state["doubts"]),
            list(state["notes"]),
            state["fitted_at"],
            state["source"],
            state["targets"] and TargetMap(**state["targets"]),
            state["error_var"],
            state["logit_scale"],
            state["units"],
            state["law"] and Law(**state["law"]),
            state["components"],
        )

    def _unknowns(self, X: Inputs) -> Unknowns:
        return self.plan.at(self.read(X))


def at_fault(counts: pd.Series) -> str:
    """From how many rows each input made unusual."""
    return listed(counts[counts > 0].sort_values(ascending=False, kind="stable").index, 20)


@runtime_checkable
class Estimator(Protocol):
    """A fitted `BNNRegressor` or `BNNClassifier`."""

    def fitted_model(self) -> FittedModel: ...


def fitted_model(model: Estimator | FittedModel) -> FittedModel:
    """What a public function makes of its argument."""
    if isinstance(model, Estimator):
        return model.fitted_model()
    if not isinstance(model, FittedModel):
        raise ValueError(
            f"model must be a BNNRegressor or BNNClassifier, not {type(model).__name__}."
        )
    return model
