"""Imports point down this list, never up, and no modules import each other in a circle."""

import ast
import graphlib
from pathlib import Path

import bnnmix

LAYERS = (
    "cli papers report decide assess functions files estimators fitting inference candidates "
    "posterior kernel model predictive tables runtime"
)
DEPTH = {name: depth for depth, name in enumerate(LAYERS.split())}
PACKAGE = Path(bnnmix.__file__).parent
MODULES = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
    if path != PACKAGE / "__init__.py"
}
HOMES = {
    alias.name: node.module
    for node in ast.parse((PACKAGE / "__init__.pyi").read_text("utf-8")).body
    if isinstance(node, ast.ImportFrom) and node.module
    for alias in node.names
}


def imported(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for name in (prefix + alias.name for alias in node.names):
                package, _, name = name.partition(".")
                if package == "bnnmix" and name not in ("", "__version__"):
                    name = HOMES.get(name, name)
                    yield name if name in MODULES else name.rpartition(".")[0]


IMPORTS = {name: set(imported(path.read_text("utf-8"))) for name, path in MODULES.items()}


def test_every_form_of_import_is_seen():
    source = """
import bnnmix.cli.app
from bnnmix.runtime import storage
def f():
    from bnnmix import exact
    from bnnmix.model.noise import Noise
"""
    expected = {"cli.app", "runtime.storage", "inference.exact.posterior", "model.noise"}
    assert set(imported(source)) == expected


def test_imports_point_down():
    upward = [
        f"{name} imports {other}"
        for name, others in IMPORTS.items()
        for other in others
        if DEPTH[other.split(".")[0]] < DEPTH[name.split(".")[0]]
    ]
    assert upward == []


def test_no_modules_import_each_other_in_a_circle():
    assert set(graphlib.TopologicalSorter(IMPORTS).static_order()) == set(MODULES)


def test_only_two_modules_lie_at_the_top():
    assert {path.name for path in PACKAGE.glob("*.py")} == {"__init__.py", "functions.py"}


INSIDE = {"plan", "posterior", "encoder", "input_map", "target_map", "model_"}


def reaches_inside(source):
    """By an attribute or by its name as text, as `getattr` would take it."""
    found = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Attribute):
            found.add(node.attr)
        elif isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("getattr", "replace"):
            found |= {getattr(part, "value", None) for part in node.args[1:2]}
            found |= {keyword.arg for keyword in node.keywords}
    return found & INSIDE


def test_every_way_of_reaching_inside_is_seen():
    source = "(model\n  .plan)\ngetattr(m, 'posterior')\nreplace(m, target_map=None)\nm.space"
    assert reaches_inside(source) == {"plan", "posterior", "target_map"}


def test_nothing_above_the_fitted_model_knows_the_estimators_or_its_parts():
    above = [name for name in MODULES if name.startswith(("decide", "report", "cli", "assess.ev"))]
    above.remove("cli.commands.demo")  # a user's program, which shows the estimator off
    assert len(above) > 50
    assert [name for name in above if reaches_inside(MODULES[name].read_text("utf-8"))] == []
    assert [name for name in above if any("estimators" in other for other in IMPORTS[name])] == []


def test_no_class_name_is_used_twice():
    trees = (ast.parse(path.read_text("utf-8")) for path in MODULES.values())
    names = [node.name for tree in trees for node in tree.body if isinstance(node, ast.ClassDef)]
    assert [name for name in names if names.count(name) > 1] == []
