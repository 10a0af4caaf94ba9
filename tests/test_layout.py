"""Imports point down this list, never up. Modules on one line may import each other."""

import ast
from pathlib import Path

import bnnmix

LAYERS = [
    "__init__",
    "cli",
    "experiments",
    "analysis functions loading",
    "estimators",
    "inference",
    "candidates",
    "classes gaussian",
    "posterior",
    "fitted",
    "mixture",
    "plots",
    "kernel",
    "low_pass",
    "network noise",
    "readout",
    "checkpoints execution",
    "storage",
    "parallel",
    "checks notices progress resources",
]
DEPTH = {name: depth for depth, layer in enumerate(LAYERS) for name in layer.split()}
PACKAGE = Path(bnnmix.__file__).parent


def imported(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for parts in ((prefix + alias.name).split(".") for alias in node.names):
                if parts[0] == "bnnmix" and len(parts) > 1:
                    yield bnnmix._HOMES.get(parts[1], parts[1]).split(".")[0]


def test_every_form_of_import_is_seen():
    source = "import bnnmix.cli.app, bnnmix.plots\ndef f():\n from bnnmix import storage, exact"
    assert set(imported(source)) == {"cli", "storage", "inference", "plots"}


def test_imports_point_down():
    upward = [
        f"{path.relative_to(PACKAGE)} imports {name}"
        for path in PACKAGE.rglob("*.py")
        for name in imported(path.read_text("utf-8"))
        if DEPTH[name] < DEPTH[path.relative_to(PACKAGE).parts[0].removesuffix(".py")]
    ]
    assert upward == []
