"""What is released must keep working, so any change to data/interface.txt needs a reason.

Run this file to rewrite it. Lines may be added, and arguments with defaults added at the end.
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
from bnnmix.inference.sampling.density import LogDensity
from bnnmix.inference.sampling.diagnostics import Diagnostics
from bnnmix.inference.stored import _CLASSES
from bnnmix.posterior.leave_one_out import LeaveOneOut
from bnnmix.predictive.classes import ClassPrediction, UncertaintySplit
from bnnmix.predictive.mixture import VarianceSplit

PINNED = Path(__file__).parent / "data" / "interface.txt"
RETURNED = [
    *(Audit, ClassAudit, JointAudit, WidthComparison, Optimum, ClassPrediction, UncertaintySplit),
    *(LogDensity, Diagnostics, VarianceSplit, LeaveOneOut, *_CLASSES),
]


# Shared between our own modules, and promised to nobody.
INTERNAL = {
    "at_rows",
    "arrays",
    "by_rows",
    "check_inputs",
    "components",
    "draw_functions",
    "draws",
    "each_row",
    "from_source",
    "from_state",
    "gives_logits",
    "halves",
    "kind",
    "latent_moments",
    "members",
    "misses",
    "mixes_rows",
    "mixtures",
    "noise_by_row",
    "scanner",
    "shares",
    "source",
    "sources",
    "tagged_state",
    "to_state",
    "training_rows",
    "weights_at",
}
RELEASED = {"Diagnostics.draws", "Noise.components"}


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
        yield f"{kind.__name__}.{name}{signature(member) if inspect.isfunction(member) else ''}"


def interface():
    for module in (bm, bm.functions):
        for name in module.__all__:
            item = getattr(module, name)
            if inspect.ismodule(item):
                continue
            plain = inspect.isclass(item) and issubclass(item, Warning)
            yield f"{module.__name__}.{name}{'' if plain else signature(item)}"
            yield from members(item) if inspect.isclass(item) else ()
    for kind in RETURNED:
        yield from members(kind)
    for name, command in typer.main.get_command(app).commands.items():
        for option in command.params:
            default = "" if option.default in (None, False) else f" = {option.default}"
            yield f"bnnmix {name} {'/'.join(option.opts + option.secondary_opts)}{default}"


def test_the_public_interface_is_the_pinned_one():
    assert sorted(interface()) == sorted(PINNED.read_text("utf-8").splitlines())


if __name__ == "__main__":
    PINNED.write_text("\n".join(interface()) + "\n", "utf-8")
