"""A target's transform, bounds and grid, to and from a file."""

import math
from dataclasses import asdict

from bnnmix.predictive.support import Support
from bnnmix.runtime.storage import State


def support_state(support: Support) -> State:
    state = asdict(support)
    return state | {end: None for end in ("low", "high") if math.isinf(state[end])}


def restore_support(state: State) -> Support:
    return Support(**{name: value for name, value in state.items() if value is not None})
