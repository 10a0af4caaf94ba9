"""From an encoded table to a network's inputs: scaling, and waves for fine structure."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bnnmix.estimators.encoding import Encoder
from bnnmix.estimators.targets import wild
from bnnmix.model.scales import Scales
from bnnmix.runtime.checks import Array
from bnnmix.runtime.storage import State

# A column whose deviation is this many times that of its middle half is compressed by asinh.
_HEAVY_TAIL = 3.0
# So is one with a few values this many times further out than the rest, which alone set its scale.
_WILD = 10.0
_INDICATOR_SCALE = 0.5**0.5
_LARGEST_INPUT = 1e6

_MAX_OCTAVES = 10
_MAX_WAVES = 64
# The longest wave spans a uniform column once.
_BASE_FREQUENCY = 2 * np.pi / 12**0.5
# The prior of a wave's log scale: it starts almost off, and the data may switch it on.
_WAVE_LOG_MEDIAN, _WAVE_SPREAD, _WAVES_SHARED_SPREAD = -4.0, 1.5, 3.0


@dataclass(frozen=True)
class InputMap:
    """Standardises each encoded column, then appends sines and cosines of the continuous ones."""

    origin: Array
    unit: Array
    compressed: Array
    centre: Array
    scale: Array
    wave_columns: Array
    wave_frequencies: Array
    gains: Array | float = 1.0  # input scales that were fitted outside the posterior

    @staticmethod
    def fit(encoded: Array, continuous: Array, waves: bool) -> "InputMap":
        low, origin, high = np.quantile(encoded, [0.25, 0.5, 0.75], axis=0, method="nearest")
        far = np.column_stack([wild(column, _WILD) for column in encoded.T])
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
        octaves = np.where(varies & (distinct > 2) & waves, np.ceil(np.log2(distinct)), 0)
        wanted = np.arange(_MAX_OCTAVES)[:, None] < octaves
        octave, column = np.nonzero(wanted & (wanted.sum(axis=1).cumsum() <= _MAX_WAVES)[:, None])
        frequencies = _BASE_FREQUENCY * 2.0**octave
        return InputMap(origin, unit, compressed, centre, scale, column, frequencies)

    def to_state(self) -> State:
        return {
            "origin": self.origin,
            "unit": self.unit,
            "compressed": self.compressed,
            "centre": self.centre,
            "scale": self.scale,
            "wave_columns": self.wave_columns,
            "wave_frequencies": self.wave_frequencies,
            "gains": self.gains,
        }

    @staticmethod
    def from_state(state: State) -> "InputMap":
        names = "origin unit compressed centre scale wave_columns wave_frequencies gains"
        return InputMap(*(state[name] for name in names.split()))

    @property
    def width(self) -> int:
        return len(self.centre) + 2 * len(self.wave_columns)

    def standardise(self, encoded: Array) -> Array:
        shaped = _shape(encoded, self.origin, self.unit, self.compressed)
        return (shaped - self.centre) / self.scale

    def apply(self, encoded: Array) -> Array:
        standard = self.standardise(encoded)
        angles = standard[:, self.wave_columns] * self.wave_frequencies
        return np.hstack([standard, np.sin(angles), np.cos(angles)]) * self.gains

    def scales(
        self,
        encoder: Encoder,
        readout_spread: float,
        input_spread: float,
        layer_spread: Sequence[float] | float = 0.0,
    ) -> Scales:
        """A scale for each source column, and one for each wave."""
        plain, waves = len(self.centre), len(self.wave_columns)
        groups = np.arange(plain)
        for source in encoder.inputs:
            if source.levels:
                groups[source.columns] = source.start
        is_wave = np.arange(self.width) >= plain
        # The prior divides by the fan-in, which waves and one-hot columns would inflate.
        undiluted = np.sqrt(self.width / len(np.unique(groups)))
        return Scales(
            input_median=(undiluted * np.exp(_WAVE_LOG_MEDIAN * is_wave)).tolist(),
            input_spread=np.where(is_wave, _WAVE_SPREAD, input_spread).tolist(),
            shared_spread=(_WAVES_SHARED_SPREAD * is_wave).tolist(),
            groups=[*groups, *2 * list(range(plain, plain + waves))],
            readout_spread=readout_spread,
            layer_spread=layer_spread,
        )


def _shape(encoded: Array, origin: Array, unit: Array, compressed: Array) -> Array:
    with np.errstate(over="ignore"):
        relative = (encoded - origin) / unit
    relative[:, compressed] = np.arcsinh(relative[:, compressed])
    return np.clip(relative, -_LARGEST_INPUT, _LARGEST_INPUT)
