"""Every choice that a fit makes before it samples, each with its reason."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from bnnmix.fitting import wording
from bnnmix.fitting.groupings.labels import EACH_ROW, Grouping, groupings_of, level_numbers
from bnnmix.fitting.inputs.encoding import Encoder
from bnnmix.fitting.inputs.features import InputMap
from bnnmix.fitting.inputs.space import InputSpace
from bnnmix.fitting.inputs.unknowns import Unknowns
from bnnmix.fitting.monotone.directions import Direction, directions, read_signs
from bnnmix.fitting.monotone.predictions import Monotone
from bnnmix.fitting.rows import Rows
from bnnmix.fitting.settings import CLOSED_FORM, GIBBS, Settings
from bnnmix.fitting.targets import measurements
from bnnmix.fitting.targets.readings import Reading
from bnnmix.fitting.targets.supports import for_each_target, given_support
from bnnmix.fitting.terms.polynomial import Polynomial
from bnnmix.fitting.terms.prior import noise_sources, term_prior
from bnnmix.fitting.terms.recurring import recurring_settings
from bnnmix.fitting.terms.trend import Trend
from bnnmix.model.likelihoods.batches import LEVEL_SPREAD, LEVEL_STD
from bnnmix.model.network import Network
from bnnmix.model.scales import Scales
from bnnmix.model.selection import TermPrior
from bnnmix.model.terms import Linear
from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array
from bnnmix.runtime.storage import State

_FEW_ROWS, _RARE_ROWS, _MAX_CLASSES = 10, 3, 100
_READOUT_SPREAD, _INPUT_SPREAD = 2.0, 1.2
# With small weights the network is linear, so these let the data say how linear the function is.
_FIRST_LAYER_SPREAD, _LAYER_SPREAD = 1.0, 0.5
# Wide, since the classes of real tables are often nearly separable; any wider, and a rare class
# can be ruled out with absurd confidence.
_LOGIT_VAR, _SMOOTH_LOGIT_VAR = 60.0, 4.0
# A trend's orthonormal terms and its constant have this prior deviation. The network is then only
# the discrepancy: its prior median shrinks by this factor, and it may vanish or grow.
_TERM_STD, _DISCREPANCY, _DISCREPANCY_SPREAD = 5.0, 0.01, 2.5
_NOISE_COMPONENTS, _MOST_LEVELS = 3, 1000


@dataclass(frozen=True, repr=False)
class Plan:
    """Each column's role, each target's reading, and the model. Print it to read it.

    Attributes:
        groupings: The finest is last. For numbers that one may change the function's shape too.
        copies: The positions of the rows that are counted with an earlier one.
        rows: How many there are to train on; 0 if a file does not say.
        notes, doubts: What the user should check, and reasons not to rely on a fit.
    """

    settings: Settings
    encoder: Encoder
    input_map: InputMap
    target_names: list[str]
    classes: Array | None = None
    readings: Sequence[Reading] = ()
    groupings: Sequence[Grouping] = ()
    copies: Sequence[int] = ()
    notes: Sequence[str] = ()
    doubts: Sequence[str] = ()
    directions: Sequence[Direction] = ()
    rows: int = 0
    space: InputSpace = field(default_factory=InputSpace)

    def __repr__(self) -> str:
        lines = ["Inputs", *wording.inputs(self.encoder, self.input_map, self.space)]
        if self.classes is not None:
            lines += [
                f"Target {self.target_names[0]!r}",
                wording.classes(self.classes, self.settings.order is not None),
            ]
        for name, reading in zip(self.target_names, self.readings, strict=False):
            lines += [f"Target {name!r}", *wording.reading(reading, self.settings.method)]
        lines += wording.knowledge(self.input_map.trend, self.directions)
        lines += ["Rows", *wording.rows(len(self.copies), self.groupings, self.has_batches)]
        parts = self.settings, self.network(), self.input_map, self.classes is not None
        return "\n".join([*lines, "Model", *wording.model(*parts, self.noise_components)])

    @property
    def softmax(self) -> bool:
        return self.classes is not None and not self.settings.coded

    @property
    def has_batches(self) -> bool:
        return self.classes is None and len(self.groupings) > len(self.input_map.level_counts)

    @property
    def is_sharp(self) -> bool:
        """Whether it sorts single cases into classes, whose borders may be as sharp as steps.

        Shares and grades are measurements, which follow their inputs smoothly, as numbers do.
        """
        shares = any(grouping.name == EACH_ROW for grouping in self.groupings)
        return self.classes is not None and not shares and self.settings.order is None

    @property
    def choices(self) -> list[str]:
        """What the evidence chose. None of it needs anything done."""
        return [reason for reading in self.readings for reason in reading.reasons]

    @property
    def noise_components(self) -> int:
        return _NOISE_COMPONENTS if self.settings.method in GIBBS else 1

    def term_prior(self) -> TermPrior | None:
        """None if the candidates do not choose their terms."""
        if (polynomial := self.input_map.polynomial) is None:
            return None
        owners = self.encoder.owners[self.input_map.sources]
        prior = term_prior(polynomial, owners, self.input_map.in_trend)
        if not self.encoder.inputs:  # the network could only add a second constant
            return prior._replace(network_chance=1e-9, variations=0 * prior.variations)
        return prior._replace(sources=noise_sources(self.encoder.inputs))

    def network(self) -> Network:
        # ReLU's limit has a closed form.
        sharp = self.softmax and self.is_sharp
        usual = "relu" if sharp or self.settings.method == "infinite" else "silu"
        shape = self.input_map.width, self.settings.hidden, self.settings.activation or usual
        variance = _LOGIT_VAR if sharp else _SMOOTH_LOGIT_VAR if self.softmax else 1.0
        optional = self.input_map.polynomial.width if self.input_map.polynomial else 0
        readout, terms = (variance, _SMOOTH_LOGIT_VAR if self.softmax and not sharp else 1.0), []
        if trend := self.input_map.trend:
            terms = [Linear(shape[0] + k, _TERM_STD) for k in range(len(trend.names))]
            readout = variance * _DISCREPANCY**2, _TERM_STD**2
        if not self.encoder.inputs:  # with many run-outs, the mean may lie far above every row
            readout = readout[0], _TERM_STD**2
        starts = np.cumsum([shape[0] + len(terms), *self.input_map.level_counts]).tolist()
        terms += [Linear(range(*ends), LEVEL_STD, LEVEL_SPREAD) for ends in pairwise(starts)]
        return Network(*shape, 2.0, 1.0, *readout, terms=terms, optional_terms=optional)

    def scales(self) -> Scales:
        usual = _READOUT_SPREAD if self.classes is None else 1.0
        spread = _DISCREPANCY_SPREAD if self.input_map.trend else usual
        if self.is_sharp:
            return self.input_map.scales(self.encoder, spread, 1.0)
        layers = [_FIRST_LAYER_SPREAD] + [_LAYER_SPREAD] * (len(self.network().hidden) - 1)
        return self.input_map.scales(self.encoder, spread, _INPUT_SPREAD, layers)

    def levels(self, labels: pd.DataFrame) -> tuple[Array, list[Array]]:
        """The rows' levels in the groupings that only shift them; and their batches, if any."""
        shifting = self.groupings[: len(self.groupings) - self.has_batches]
        batches = [grouping.numbers(labels) for grouping in self.groupings[len(shifting) :]]
        return level_numbers(shifting, labels), batches

    def at(self, typed: pd.DataFrame) -> Unknowns:
        """Some rows, ready to be predicted."""
        given = self.encoder, self.input_map, typed
        return Monotone(*given, self.directions) if self.directions else Unknowns(*given)

    def to_state(self, data: bool) -> State:
        """Without `data`, nothing that names or quotes a row."""
        readings = self.readings if data else [replace(r, lone=None) for r in self.readings]
        input_map = self.input_map
        if not data and input_map.settings is not None:
            input_map = replace(input_map, settings=input_map.settings[:0])
        return {
            "settings": (self.settings if data else replace(self.settings, keep=None)).to_state(),
            "encoder": self.encoder.to_json(),
            "inputs": input_map.to_state(),
            "target_names": self.target_names,
            "classes": None if self.classes is None else self.classes.tolist(),
            "class_type": None if self.classes is None else self.classes.dtype.str,
            "readings": [reading.to_state() for reading in readings],
            "groupings": list(map(list, self.groupings)),
            "copies": self.copies if data else [],
            "directions": list(map(vars, self.directions)),
            "rows": self.rows,
            "space": self.space.to_state(),
        }

    @staticmethod
    def from_state(state: State) -> "Plan":
        return Plan(
            Settings.from_state(state["settings"]),
            Encoder.from_json(state["encoder"]),
            InputMap.from_state(state["inputs"]),
            state["target_names"],
            state["classes"] and np.array(state["classes"], dtype=state["class_type"]),
            list(map(Reading.from_state, state["readings"])),
            [Grouping(*grouping) for grouping in state["groupings"]],
            state["copies"],
            directions=[Direction(**stored) for stored in state["directions"]],
            space=InputSpace.from_state(state["space"]),
            rows=state["rows"],
        )


def draft(rows: Rows, settings: Settings) -> tuple[Plan, Array]:
    """The plan as far as it is known without sampling, and the rows' inputs encoded by it."""
    notes: list[str] = []
    encoder, encoded = Encoder.fit(rows.columns, rows.X, notes)
    signs = read_signs(settings.monotonic_cst, encoder)
    order = rows.standard_order(encoded)
    input_map = _input_map(rows.take(order), settings, encoder, encoded[order], signs)
    plan = Plan(
        settings,
        encoder,
        input_map,
        list(rows.y),
        doubts=list(_doubts(rows)),
        space=InputSpace.of(rows.X),
    )
    plan = replace(plan, directions=directions(signs, encoder, input_map, encoded), rows=len(rows))
    if rows.groupings is not None and settings.method in GIBBS and not settings.coded:
        plan = replace(plan, groupings=groupings_of(rows.groupings, rows.nested))
    if rows.classes is not None:
        classes = (
            rows.classes[np.unique(rows.values)]
            if replace(plan, classes=rows.classes).is_sharp
            else rows.classes
        )
        if len(classes) < 2:
            raise ValueError("There is only one class to train on. Add rows of the rarer class.")
        if len(classes) > _MAX_CLASSES:
            raise ValueError(
                f"y has {len(classes):,} classes, and the limit is {_MAX_CLASSES}. "
                "Merge the rare ones, or use BNNRegressor if y is a quantity."
            )
        if signs and len(classes) > 2 and settings.order is None:
            raise ValueError(
                f"A direction needs two classes, and y has {len(classes)}. Leave it out or, if "
                "they are grades, give their order (--order)."
            )
        return replace(plan, classes=classes, notes=notes), encoded

    measurements.require_declared(rows)
    notes += measurements.status_notes(rows.X)
    places = input_map.standardise(encoded)
    if rows.groupings is not None and plan.groupings:
        plan = with_level_columns(plan, len(plan.groupings) - 1)
        places = np.c_[places, level_numbers(plan.groupings, rows.groupings)]
    kept = np.ones(len(rows), bool)
    if rows.counts is None:  # otherwise the user has said how many there are
        kept = measurements.without_copies(places, rows.y, rows.flags, notes)
    readings = _readings(rows.take(kept), settings, notes)
    return replace(
        plan, readings=readings, notes=notes, copies=np.flatnonzero(~kept).tolist()
    ), encoded


def with_level_columns(plan: Plan, groupings: int) -> Plan:
    """With the first few groupings as terms of the readout."""
    counts = [len(grouping.labels) for grouping in plan.groupings[:groupings]]
    if sum(counts) > _MOST_LEVELS:
        raise ValueError(
            f"The groupings have {sum(counts):,} levels beside the finest one's, and the limit is "
            f"{_MOST_LEVELS:,}. Leave a grouping out, or fit fewer lots at a time."
        )
    return replace(plan, input_map=replace(plan.input_map, level_counts=counts))


def _input_map(
    rows: Rows, settings: Settings, encoder: Encoder, encoded: Array, signs: dict[str, int]
) -> InputMap:
    continuous, sampled = encoder.continuous, settings.method not in CLOSED_FORM
    fine = sampled and not settings.smooth
    fourier = np.full(len(continuous), fine and not rows.classify)
    fourier[[input_.start for input_ in encoder.inputs if input_.name in signs]] = (
        False  # they rise and fall
    )
    input_map = InputMap.fit(encoded, continuous, fourier)
    if sampled:  # otherwise no scale could switch an unwanted one off
        input_map = input_map.with_logs(encoded, continuous)
    if fine and not (rows.classify and settings.coded):
        input_map = input_map.with_pieces(encoded, continuous)
    if settings.terms:
        trend = Trend.fit(settings.terms, rows.columns, encoder, encoded)
        input_map = replace(input_map, trend=trend)
    if settings.method in GIBBS and not rows.classify:
        given = input_map.places(encoded), input_map.sources, encoder, rows.values
        input_map = replace(input_map, polynomial=Polynomial.fit(*given, input_map.in_trend))
    # A law or a direction is a promise about every row, which a setting's own shift would break.
    plain = settings.order is None and rows.groupings is None
    if rows.classify and plain and not (settings.coded or settings.terms or signs):
        input_map = replace(
            input_map, settings=recurring_settings(encoded, rows.y.nunique().item())
        )
    return input_map


def _readings(rows: Rows, settings: Settings, notes: list[str]) -> list[Reading]:
    bounds = for_each_target("bounds", settings.bounds, rows.y.shape[1])
    steps = for_each_target("step", settings.step, rows.y.shape[1])
    keep, readings = checks.finite("keep", () if settings.keep is None else settings.keep), []
    for (name, y), flags, ends, step in zip(
        rows.y.items(), rows.flags.T, bounds, steps, strict=True
    ):
        support, left = given_support(
            str(name), y.to_numpy(), flags, settings.transform, ends, step
        )
        if settings.method not in GIBBS and (flags.any() or not support.is_smooth):
            raise ValueError(
                f"method={settings.method!r} cannot model censored values, bounds, a step "
                "or an end of a transform's range. Use 'mclmc' or 'nuts'."
            )
        readings.append(Reading.at_face_value(y, flags, support, left, keep, notes))
    return readings


def _doubts(rows: Rows) -> Iterator[str]:
    if rows.total < _FEW_ROWS:
        yield (
            f"With only {rows.total} row(s), predictions rest mostly on the prior. "
            "Take them as a rough guide, and add rows."
        )
    if rows.classes is not None:
        present = np.unique(rows.values)
        counts = np.bincount(rows.values[:, 0], rows.counts)[present]
        if rare := rows.classes[present[counts < _RARE_ROWS]].tolist():
            yield (
                f"Fewer than {_RARE_ROWS} rows have the class {', '.join(map(repr, rare[:5]))}, so "
                "its probabilities are rough. Check its spelling, or add rows."
            )
        return
    if len(rows) > 1 and (rows.y.max() == rows.y.min()).any():
        yield "The target is constant, so its scale is unknown. Check the column."
    if (np.isnan(rows.values) | (rows.flags != 0)).all(axis=0).any():
        yield (
            "Every value of a target is only a limit, so its size rests on the prior. "
            "Add rows that were measured."
        )
