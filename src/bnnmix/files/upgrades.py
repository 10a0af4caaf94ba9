"""One function for each released format, which turns its state into the next one's."""

from bnnmix.runtime.storage import State

_UNLIMITED = 1e30
_ESTIMATORS = ("regressor", "classifier")


def upgrade(state: State, version: int) -> State:
    for step in _STEPS[version - 1 :]:
        state = step(state)
    return state


def _from_format_1(state: State) -> State:
    """Format 1 has no training rows, doubts, grids, bounds or batches, and one kind of noise."""
    state = dict(state)
    for nested in ("posterior", "reference"):
        if nested in state:
            state[nested] = _from_format_1(state[nested])
    if "fitted" in state:
        fitted = state["fitted"] = dict(state["fitted"])
        limits = {"ceiling": 20.0, "log_contrast": _UNLIMITED, "reach": _UNLIMITED}
        fitted["noise_limits"] = {"scale": fitted.pop("noise_scale"), **limits}
        fitted |= {"batch_effects": None, "batch_stds": None}
    if state["kind"] == "sampled":
        run = state["run"] = dict(state["run"])
        run["gives_logits"] = run.pop("softmax")
        state |= {"supports": None, "batches": None}
    if state["kind"] in _ESTIMATORS:
        state |= {"training": None, "doubts": [], "notes": [], "source": None, "fitted_at": None}
    if state["kind"] == "regressor":
        support = {"transform": state["targets"]["transform"], "low": None, "high": None}
        support |= dict.fromkeys(("step", "origin", "low_reach", "high_reach"), 0.0)
        state |= {"supports": [support] * len(state["target_names"]), "batches": None}
    return state


def _from_format_2(state: State) -> State:
    """Format 2 has one transform for all targets, and predicts an unknown input at one value."""
    state = dict(state)
    for nested in ("posterior", "reference"):
        if nested in state:
            state[nested] = _from_format_2(state[nested])
    if "fitted" in state:
        limits = state["fitted"]["noise_limits"]
        limits = limits | {"rise": limits["reach"], "far_offset": 0.0, "far_std": 0.0}
        state["fitted"] = state["fitted"] | {"noise_limits": limits, "most_latent_var": None}
    if state["kind"] == "regressor":
        targets = state["targets"] = dict(state["targets"])
        targets["transforms"] = [targets.pop("transform")] * len(state["target_names"])
        rest: State = {"rounding": 0.0, "lone": None, "far": False, "scatter": 0.0, "reasons": []}
        state["readings"] = [{"support": support} | rest for support in state.pop("supports")]
    if state["kind"] in _ESTIMATORS:
        encoder = state["encoder"] = state["encoder"] | {"stand_ins": False}
        encoder["inputs"] = [
            input_ | {"quantiles": [] if field["kind"] == "category" else input_["fill"]}
            for field, input_ in zip(encoder["schema"]["columns"], encoder["inputs"], strict=True)
        ]
    return state


_STEPS = [_from_format_1, _from_format_2]
