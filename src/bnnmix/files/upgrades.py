"""One function for each released format, which turns its state into the next one's."""

import numpy as np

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
    """Format 2 has one transform for all targets, and predicts an unknown input at one value.

    It has no terms, and its posteriors may lack doubts and a check.
    """
    state = dict(state)
    for nested in ("posterior", "reference"):
        if nested in state:
            state[nested] = _from_format_2(state[nested])
    if "fitted" in state:
        limits = state["fitted"]["noise_limits"]
        limits = limits | {"rise": limits["reach"], "far_offset": 0.0, "far_std": 0.0}
        state["fitted"] = state["fitted"] | {"noise_limits": limits, "most_latent_var": None}
        state["fitted"]["network"] = _network_from_format_2(state["fitted"]["network"])
    if "network" in state:
        state["network"] = _network_from_format_2(state["network"])
    if state["kind"] == "sampled":
        run = {"check": {"against": None, "gap": None, "problems": []}} | state["run"]
        passed = run["check"]["against"] and not run["check"]["problems"]
        grade = {"scan": "scan", "smc": "tempered"}.get(run["method"], "local")
        state["run"] = run | {"check": run["check"] | {"certificate": grade if passed else None}}
    else:
        state.setdefault("doubts", [])
    return _estimator_from_format_2(state) if state["kind"] in _ESTIMATORS else state


def _estimator_from_format_2(state: State) -> State:
    """It also fills in what format 1 lacks within these parts."""
    numbers: State = {"targets": None, "error_var": None, "supports": [], "batches": None}
    state = numbers | dict.fromkeys(("classes", "class_type", "logit_scale")) | state
    state["units"] = {}
    later: State = {
        "bounds": "auto",
        "step": "auto",
        "smooth": False,
        "keep": None,
        "likelihood": "auto",
    }
    later |= {"trend": None, "monotonic_cst": None}
    state["settings"] = later | {"transform": "auto"} | state["settings"]
    if state["targets"]:
        targets = state["targets"] = dict(state["targets"])
        targets["transforms"] = [targets.pop("transform")] * len(state["target_names"])
    rest: State = {"open": None, "rounding": 0.0, "lone": None, "far": False, "scatter": 0.0}
    rest |= {"reasons": [], "piloted": False}
    state["readings"] = [{"support": support} | rest for support in state.pop("supports")]
    domain = dict.fromkeys(("normals", "levels", "slack")) | state.pop("territory")
    domain["members"] = None if domain["normals"] is None else domain["normals"] != 0
    state["domain"] = domain | {"weights": np.ones(len(domain["low"]))}
    none: State = {"piece_columns": np.zeros(0, int), "piece_ends": np.zeros((2, 0)), "trend": None}
    none |= {"surface": None} | {"log_columns": np.zeros(0, int), "log_shapes": np.zeros((3, 0))}
    state["inputs"] = none | {
        name.replace("wave_", "fourier_").replace("ramp_", "piece_"): value
        for name, value in state["inputs"].items()
    }
    encoder = state["encoder"] = state["encoder"] | {"stand_ins": False}
    encoder["inputs"] = [
        {"limits": [], "quantiles": [] if field["kind"] == "category" else stored["fill"]} | stored
        for field, stored in zip(encoder["schema"]["columns"], encoder["inputs"], strict=True)
    ]
    return state | {"copies": [], "directions": [], "law": None, "rows": 0}


def _network_from_format_2(network: State) -> State:
    """One that came from format 1 has no prior, and keeps a filter's fields among the others."""
    low_pass = network if "level" in network else None
    return {"weight_prior": {"kind": "gaussian"}, "filter": low_pass, "terms": []} | network


def _from_format_3(state: State) -> State:
    """Format 3 has no optional terms. A design's terms are always in, as a trend's are."""
    state = dict(state)
    for nested in ("posterior", "reference"):
        if nested in state:
            state[nested] = _from_format_3(state[nested])
    if "fitted" in state:
        network = state["fitted"]["network"] | {"optional_terms": 0}
        state["fitted"] = state["fitted"] | {"network": network}
        state["fitted"] |= dict.fromkeys(
            ("chosen", "level_shifts", "level_stds", "sources", "source_stds")
        )
    if "network" in state:
        state["network"] = state["network"] | {"optional_terms": 0}
    if state["kind"] in _ESTIMATORS:
        inputs = state["inputs"] = state["inputs"] | dict.fromkeys(
            ("polynomial", "power_tails", "settings")
        )
        if terms := inputs.pop("surface") or inputs["trend"]:
            inputs["trend"] = {name: part for name, part in terms.items() if name != "parents"}
        state["readings"] = [reading | {"unexplained": 0.0} for reading in state["readings"]]
        encoder = state["encoder"] = dict(state["encoder"])
        encoder["inputs"] = [stored | {"pair": []} for stored in encoder["inputs"]]
        inputs["level_counts"], state["components"] = [], []
        state["settings"] = state["settings"] | {"order": None}
        batches = state.pop("batches")
        name = (batches and batches["name"]) or "group"
        state["groupings"] = [[name, [name], batches["labels"]]] if batches else []
        if rows := state["training"]:
            labels = rows["groups"] and [[name, rows["groups"]]]
            state["training"] = rows | {"groupings": labels, "counts": None, "nested": None}
        state["space"] = {"extents": [], "sums": [], "bands": []}
        unit, centre, scale = inputs["log_shapes"]
        inputs["log_shapes"] = np.array([0 * unit, unit, centre, scale])
    return state


_STEPS = [_from_format_1, _from_format_2, _from_format_3]
