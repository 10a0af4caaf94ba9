"""What is released must keep working, so data/interface.txt may only gain lines.

Run this file to add the new ones. A signature may gain arguments with defaults, at its end.
"""

import dataclasses
import inspect
import re
from pathlib import Path

import typer

import bnnmix as bm
from bnnmix.assess.audit.result import Audit, ClassAudit, JointAudit
from bnnmix.assess.widths import WidthComparison
from bnnmix.candidates.optimal import Optimum
from bnnmix.cli.app import app
from bnnmix.decide.explanation import Explanation
from bnnmix.decide.propagation import Risk
from bnnmix.inference.sampling.density import LogDensity
from bnnmix.inference.sampling.diagnostics import Diagnostics
from bnnmix.inference.stored import _CLASSES
from bnnmix.posterior.leave_one_out import LeaveOneOut
from bnnmix.predictive.classes import ClassPrediction, UncertaintySplit
from bnnmix.predictive.mixture import VarianceSplit

PINNED = Path(__file__).parent / "data" / "interface.txt"
RETURNED = [
    *(Audit, ClassAudit, JointAudit, WidthComparison, Optimum, ClassPrediction, UncertaintySplit),
    *(LogDensity, Diagnostics, VarianceSplit, LeaveOneOut, *_CLASSES, Risk, Explanation),
]


# Shared between our own modules, and promised to nobody.
INTERNAL = set(
    re.findall(
        r"\w+",
        """at_rows by_rows check_inputs components draw_functions draws each_row from_source
        from_state gives_logits halves kind latent_moments members members_drawn misses mixes_rows
        mixtures noise_by_row scanner shares source sources tagged_state to_state training_rows
        weights_at with_check without_data gate_corner gate_quadrature gates squared_scales""",
    )
)
RELEASED = {"Diagnostics.draws", "Noise.components", "Risk.shares"}
# Attributes that only an instance has, by a saved model that shows them.
ESTIMATOR = "posterior_ target_names_ n_features_in_ feature_names_in_ doubts_ notes_"
POSTERIOR = "network outputs weights"
ATTRIBUTES = {
    "regressor-mclmc": ESTIMATOR,
    "classifier-softmax": f"{ESTIMATOR} classes_",
    "exact": f"{POSTERIOR} noise_levels noise_weights omitted_weight",
    "sampled": f"{POSTERIOR} method log_evidence_error",
    "student-t": f"{POSTERIOR} dof",
    "laplace": POSTERIOR,
}


def signature(function):
    bare = [p.replace(annotation=p.empty) for p in inspect.signature(function).parameters.values()]
    return re.sub(r"self(, )?", "", str(inspect.Signature(bare)))


def members(kind):
    ours = [base for base in kind.__mro__ if base.__module__.startswith("bnnmix")]
    names = {name for base in ours for name in vars(base)}
    names |= {f.name for f in dataclasses.fields(kind)} if dataclasses.is_dataclass(kind) else set()
    # scikit-learn adds the set_*_request methods.
    for name in sorted(n for n in names if not n.startswith("_") and not n.endswith("_request")):
        if name in INTERNAL and f"{kind.__name__}.{name}" not in RELEASED:
            continue
        member = inspect.getattr_static(kind, name, None)
        if inspect.isfunction(member) and "xp" in inspect.signature(member).parameters:
            continue  # written for our own back ends
        yield f"{kind.__name__}.{name}{signature(member) if inspect.isfunction(member) else ''}"


def interface():
    for prefix, module in [
        ("bnnmix", bm),
        *((f"bnnmix.{name}", getattr(bm, name)) for name in ("functions", "priors", "problems")),
    ]:
        for name in module.__all__:
            item = getattr(module, name)
            if inspect.ismodule(item):
                continue
            plain = inspect.isclass(item) and issubclass(item, Warning)
            yield f"{prefix}.{name}{'' if plain else signature(item)}"
            yield from members(item) if inspect.isclass(item) else ()
    for kind in RETURNED:
        yield from members(kind)
    instances = [
        (bm.load(PINNED.parent / "format-2" / f"{name}.bnn"), names)
        for name, names in ATTRIBUTES.items()
    ]
    net = bm.Network(1, (2,))
    instances += [
        (bm.PriorDraws(net, 2)[:], "network layers biases prior"),
        (bm.PriorDraws(net, 2), "network"),
        (bm.Mixture([1.0], [[0.0]], [[1.0]]), "transform"),
        (bm.log_density(net, [[1.0]], [1.0], 0.1), "dimension"),
    ]
    for instance, names in instances:
        yield from (
            f"{type(instance).__name__}.{name}" for name in names.split() if hasattr(instance, name)
        )
    for name, command in typer.main.get_command(app).commands.items():
        for option in command.params:
            default = "" if option.default in (None, False) else f" = {option.default}"
            yield f"bnnmix {name} {'/'.join(option.opts + option.secondary_opts)}{default}"


def extends(line, pinned):
    """Whether every call that the pinned signature allowed still works."""
    (name, _, now), (old_name, _, before) = line.partition("("), pinned.partition("(")
    if name != old_name or not (now and before):
        return line == pinned
    now, before = (
        re.split(r", (?=\*|[a-zA-Z_]\w*(?:[=,]|$))", text[:-1]) for text in (now, before)
    )
    before = list(filter(None, before))
    kept = all(
        new == old or new.startswith(f"{old}=") for new, old in zip(now, before, strict=False)
    )
    return (
        kept
        and len(now) >= len(before)
        and all("=" in new or new in ("*", "") for new in now[len(before) :])
    )


def test_a_change_that_breaks_a_call_is_seen():
    assert extends("f(a, b=(1, 2), *, c=3)", "f(a, b)")
    for broken in ("f(a)", "f(b, a)", "f(a, b, c)", "f(a, c=1, b=1)", "f(a, *, b)", "g(a, b)"):
        assert not extends(broken, "f(a, b)")
    assert not extends("f(a=2)", "f(a=1)")


def test_all_that_is_pinned_still_works_and_all_that_is_public_is_pinned():
    lines, pinned = set(interface()), PINNED.read_text("utf-8").splitlines()
    assert [old for old in pinned if not any(extends(line, old) for line in lines)] == []
    assert lines <= set(pinned)


if __name__ == "__main__":
    pinned = PINNED.read_text("utf-8").splitlines()
    PINNED.write_text("\n".join(dict.fromkeys([*pinned, *interface()])) + "\n", "utf-8")
