"""A target's transform, bounds and grid, to and from a file."""

import math

from bnnmix.predictive.support import Support
from bnnmix.runtime.storage import State


def support_state(support: Support) -> State:
    return {
        "transform": support.transform,
        "low": support.low if math.isfinite(support.low) else None,
        "high": support.high if math.isfinite(support.high) else None,
        "step": support.step,
        "origin": support.origin,
        "low_reach": support.low_reach,
        "high_reach": support.high_reach,
    }


def restore_support(state: State) -> Support:
    low = -math.inf if state["low"] is None else state["low"]
    high = math.inf if state["high"] is None else state["high"]
    rest = (state[name] for name in ("step", "origin", "low_reach", "high_reach"))
    return Support(state["transform"], low, high, *rest)
