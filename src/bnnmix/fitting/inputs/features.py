"""From an encoded table to a network's inputs: scaling, and encodings for fine structure."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from bnnmix.fitting.inputs.encoding import Encoder
from bnnmix.fitting.inputs.extremes import far_values
from bnnmix.fitting.inputs.skew import find_skew, logarithm
from bnnmix.fitting.terms.polynomial import Polynomial
from bnnmix.fitting.terms.recurring import find_settings
from bnnmix.fitting.terms.trend import Trend
from bnnmix.model.lookups import Encodings
from bnnmix.model.scales import Scales
from bnnmix.runtime.checks import Array
from bnnmix.runtime.storage import State

# A column whose deviation is this many times that of its middle half is compressed by asinh.
_HEAVY_TAIL = 3.0
_INDICATOR_SCALE = 0.5**0.5
_LARGEST_INPUT = 1e6
# See `with_power_tails`: a line goes on for this many deviations, over the unexplained variance.
_STRAIGHT_REACH = 0.3

_MAX_OCTAVES = 10
_MAX_FREQUENCIES = 64
# The longest period spans a uniform column once.
_BASE_FREQUENCY = 2 * np.pi / 12**0.5
# The prior of a Fourier feature's log scale: it starts almost off, and the data may switch it on.
_FOURIER_LOG_MEDIAN, _FOURIER_SPREAD, _FOURIER_SHARED_SPREAD = -4.0, 1.5, 3.0

# A piecewise-linear encoding rises between two of a column's quantiles, and gives the network the
# thresholds that trees have. A table gets about this many pieces, within these counts a column.
_USUAL_PIECES, _PIECES_A_COLUMN, _MAX_PIECES = 96, (4, 12), 256
_ROWS_A_PIECE, _MAX_PIECE_CELLS = 20, 5_000_000
_PIECE_LOG_MEDIAN, _PIECE_SPREAD, _PIECES_SHARED_SPREAD = -3.5, 1.5, 2.0


@dataclass(frozen=True)
class InputMap:
    """Standardises each encoded column, and appends logarithms, Fourier features and linear pieces.

    Those are the network's `width` inputs. The columns of the user's `trend` follow them, then
    one for each level of some groupings, and then those of the `polynomial`.
    """

    origin: Array
    unit: Array
    compressed: Array
    centre: Array
    scale: Array
    fourier_columns: Array
    fourier_frequencies: Array
    gains: Array | float = 1.0  # input scales that were fitted outside the posterior
    piece_columns: Array = field(default_factory=lambda: np.zeros(0, int))
    piece_ends: Array = field(default_factory=lambda: np.zeros((2, 0)))  # standardised
    log_columns: Array = field(default_factory=lambda: np.zeros(0, int))
    log_shapes: Array = field(default_factory=lambda: np.zeros((4, 0)))  # a `Skew`, centre, scale
    power_tails: Array | None = None  # for each of the `log_columns`: its low end, high end, reach
    trend: Trend | None = None
    polynomial: Polynomial | None = None
    settings: Array | None = None  # encoded rows that each have a shift; see `terms/recurring.py`
    level_counts: Sequence[int] = ()  # of those groupings; `apply` leaves their columns at 0

    @staticmethod
    def fit(encoded: Array, continuous: Array, fourier: Array | bool) -> "InputMap":
        """`fourier` says which columns may have such features."""
        low, origin, high = np.quantile(encoded, [0.25, 0.5, 0.75], axis=0, method="nearest")
        # A few far values would alone set a column's scale, so such a column is compressed too.
        far = np.column_stack([far_values(column) for column in encoded.T])
        distances = np.where(far, 0.0, np.abs(encoded - origin))
        reach = distances.max(axis=0)
        varies = continuous & (reach > 0)
        # Dividing by the reach first keeps squares of huge or tiny values finite.
        unit = np.where(reach > 0, reach, np.maximum(np.abs(origin), 1.0))
        middle = (high - low) / 1.349
        spread = (np.where(far, 0.0, encoded - origin) / unit).std(axis=0, where=~far) * unit
        heavy = varies & (middle > 0) & (spread > _HEAVY_TAIL * middle)
        unit, compressed = np.where(heavy, middle, unit), heavy | far.any(axis=0)
        shaped = _shape(encoded, origin, unit, compressed)
        centre = shaped.mean(axis=0, where=~far)
        scale = np.where(varies, shaped.std(axis=0, where=~far), _INDICATOR_SCALE)

        # A column of u distinct values has no structure beyond log₂ u octaves.
        distinct = np.array([len(np.unique(column)) for column in encoded.T])
        octaves = np.where(varies & (distinct > 2) & fourier, np.ceil(np.log2(distinct)), 0)
        wanted = np.arange(_MAX_OCTAVES)[:, None] < octaves
        octave, column = np.nonzero(
            wanted & (wanted.sum(axis=1).cumsum() <= _MAX_FREQUENCIES)[:, None]
        )
        frequencies = _BASE_FREQUENCY * 2.0**octave
        return InputMap(origin, unit, compressed, centre, scale, column, frequencies)

    def with_logs(self, encoded: Array, continuous: Array) -> "InputMap":
        """With a second column for each input that is skewed, or that spans decades."""
        columns, shapes, standard = [], [], self.standardise(encoded)
        for column in np.flatnonzero(continuous):
            if skew := find_skew(encoded[:, column], standard[:, column]):
                logs = logarithm(encoded[:, column], skew.origin, skew.unit)
                columns.append(column)
                shapes.append((*skew, logs.mean(), logs.std()))
        found = np.reshape(shapes, (-1, 4)).T
        return replace(self, log_columns=np.array(columns, int), log_shapes=found)

    def with_power_tails(self, encoded: Array, unexplained: float) -> "InputMap":
        """For a target under the log, of whose variance that share is `unexplained`.

        A straight line is then exponential growth, and a skewed input's next value may be many
        times its largest so far. Only a table with little noise can vouch for a law like that. So
        beyond the data, the line bends over into a power law, the sooner the noisier the table is.
        """
        plain = self.standardise(encoded)[:, self.log_columns]
        reach = np.full(plain.shape[1], _STRAIGHT_REACH / max(unexplained, 1e-9))
        return replace(self, power_tails=np.array([plain.min(axis=0), plain.max(axis=0), reach]))

    def with_pieces(self, encoded: Array, continuous: Array) -> "InputMap":
        """A table too large to have them all gets none, since no column has a better claim."""
        each = np.clip(_USUAL_PIECES // max(continuous.sum(), 1), *_PIECES_A_COLUMN)
        levels = np.linspace(0.02, 0.98, min(each, len(encoded) // _ROWS_A_PIECE) + 1)
        columns: list[int] = []
        ends: list[tuple[float, float]] = []
        for column in np.flatnonzero(continuous):
            edges = np.unique(np.quantile(encoded[:, column], levels, method="nearest"))
            if len(edges) > 2:
                columns += [int(column)] * (len(edges) - 1)
                ends += itertools.pairwise(edges)
        if not 0 < len(columns) <= min(_MAX_PIECES, _MAX_PIECE_CELLS / len(encoded)):
            return self
        parts = (self.origin, self.unit, self.compressed)
        shaped = _shape(np.transpose(ends), *(part[columns] for part in parts))
        standard = (shaped - self.centre[columns]) / self.scale[columns]
        rises = standard[1] > standard[0]  # rounding can merge two edges
        return replace(self, piece_columns=np.array(columns)[rises], piece_ends=standard[:, rises])

    @property
    def optional(self) -> Array:
        """For each input: −1 if it is one of the `places`, or else a number for its encoding."""
        frequencies, pieces = len(self.fourier_columns), len(self.piece_columns)
        return np.r_[[-1] * len(self.sources), :frequencies, : frequencies + pieces].astype(int)

    def encodings(self, encoder: Encoder) -> Encodings:
        fourier, pieces = self.fourier_columns, self.piece_columns
        columns = np.r_[self.sources, fourier, fourier, pieces]
        # A date's cycles have ramps of their own, so only a category's columns go together.
        firsts = np.array([input_.start for input_ in encoder.inputs] or [0])[encoder.owners]
        sources = np.where(encoder.continuous, np.arange(len(firsts)), firsts)
        return Encodings(sources[columns], np.arange(self.width) >= self.width - len(pieces))

    def only(self, kept: Array) -> "InputMap":
        """With these of its inputs, which include all the `places`."""
        fourier = kept[len(self.sources) :][: len(self.fourier_columns)]
        pieces = kept[len(kept) - len(self.piece_columns) :]
        return replace(
            self,
            fourier_columns=self.fourier_columns[fourier],
            fourier_frequencies=self.fourier_frequencies[fourier],
            piece_columns=self.piece_columns[pieces],
            piece_ends=self.piece_ends[:, pieces],
        )

    def to_state(self) -> State:
        parts = {"trend": self.trend, "polynomial": self.polynomial}
        return vars(self) | {name: part and vars(part) for name, part in parts.items()}

    @staticmethod
    def from_state(state: State) -> "InputMap":
        kinds = {"trend": Trend, "polynomial": Polynomial}
        parts = {name: state[name] and kind(**state[name]) for name, kind in kinds.items()}
        return InputMap(**state | parts)

    @property
    def in_trend(self) -> Array:
        """Which of the `places` come from a column that the trend reads."""
        return np.isin(self.sources, self.trend.columns if self.trend else [])

    @property
    def sources(self) -> Array:
        """The encoded column behind each of the `places`."""
        return np.r_[: len(self.centre), self.log_columns]

    @property
    def width(self) -> int:
        return len(self.sources) + 2 * len(self.fourier_columns) + len(self.piece_columns)

    def standardise(self, encoded: Array) -> Array:
        shaped = _shape(encoded, self.origin, self.unit, self.compressed)
        return (shaped - self.centre) / self.scale

    def places(self, encoded: Array) -> Array:
        """The standardised columns, and then the logarithms."""
        origin, unit, centre, scale = self.log_shapes
        logs = (logarithm(encoded[:, self.log_columns], origin, unit) - centre) / scale
        standard = self.standardise(encoded)
        return np.hstack([standard, logs]) if logs.size else standard

    def apply(self, encoded: Array) -> Array:
        standard = self.places(encoded)
        if self.power_tails is not None:
            plain, (low, high, reach) = standard[:, self.log_columns], self.power_tails
            within = np.clip(plain, low, high)
            standard[:, self.log_columns] = within + reach * np.arcsinh((plain - within) / reach)
        angles = standard[:, self.fourier_columns] * self.fourier_frequencies
        low, high = self.piece_ends
        pieces = np.clip(2 * (standard[:, self.piece_columns] - low) / (high - low) - 1, -1, 1)
        terms = [self.trend.apply(encoded)] if self.trend else []
        terms.append(np.zeros((len(encoded), sum(self.level_counts))))
        terms += [self.polynomial.apply(standard)] if self.polynomial else []
        inputs = np.hstack([standard, np.sin(angles), np.cos(angles), pieces, *terms])
        inputs *= self.gains
        return inputs

    def with_levels(self, encoded: Array) -> Array:
        """As `apply`, and then each row's position among any `settings`."""
        if self.settings is None:
            return self.apply(encoded)
        return np.column_stack([self.apply(encoded), find_settings(self.settings, encoded)])

    def scales(
        self,
        encoder: Encoder,
        readout_spread: float,
        input_spread: float,
        layer_spread: Sequence[float] | float = 0.0,
    ) -> Scales:
        """A scale for each source column, logarithm, frequency and piece."""
        plain, fourier, pieces = (
            len(self.sources),
            len(self.fourier_columns),
            len(self.piece_columns),
        )
        groups = np.arange(plain)
        for source in encoder.inputs:
            if source.levels:
                groups[source.columns] = source.start
        priors = [
            (0.0, input_spread, 0.0),
            (_FOURIER_LOG_MEDIAN, _FOURIER_SPREAD, _FOURIER_SHARED_SPREAD),
            (_PIECE_LOG_MEDIAN, _PIECE_SPREAD, _PIECES_SHARED_SPREAD),
        ]
        log_medians, spreads, shared = np.repeat(priors, [plain, 2 * fourier, pieces], axis=0).T
        # The prior divides by the fan-in, which encodings and one-hot columns would inflate.
        undiluted = np.sqrt(self.width / len(np.unique(groups)))
        later = plain + np.r_[np.arange(fourier), np.arange(fourier + pieces)]
        return Scales(
            input_median=(undiluted * np.exp(log_medians)).tolist(),
            input_spread=spreads.tolist(),
            shared_spread=shared.tolist(),
            groups=[*groups, *later],
            readout_spread=readout_spread,
            layer_spread=layer_spread,
        )


def _shape(encoded: Array, origin: Array, unit: Array, compressed: Array) -> Array:
    with np.errstate(over="ignore"):
        relative = (encoded - origin) / unit
    relative[:, compressed] = np.arcsinh(relative[:, compressed])
    return np.clip(relative, -_LARGEST_INPUT, _LARGEST_INPUT)
