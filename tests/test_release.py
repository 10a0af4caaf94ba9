"""The names, signatures, attributes and flags that the last release's manual shows still work.

`.ci/copy_release.py` makes the list, and `make release-check` runs that manual's programs.
"""

import json
import pkgutil
import re
from pathlib import Path

import pytest
from signatures import announced_since, breaks, of_commands, of_function

import bnnmix as bm
from bnnmix.cli.app import app

ROOT = Path(__file__).parents[1]
RELEASE = json.loads((ROOT / ".ci/release/interface.json").read_text("utf-8"))


@pytest.fixture(scope="module")
def announced():
    path = ROOT / "CHANGELOG.md"
    return announced_since(RELEASE["version"], path.read_text("utf-8") if path.exists() else "")


@pytest.fixture(scope="module")
def instances():
    """Some attributes exist only on an instance, and a property may fail only there."""
    saved = [bm.load(path) for path in sorted((ROOT / "tests/data").glob("format-[23]/*.bnn"))]
    return [*saved, bm.log_density(bm.Network(1, (2,)), [[1.0]], [1.0], 0.1)]


def find(name):
    """A class that is only returned has no public path, so today's reference page locates it."""
    first, *rest = name.split(".")
    if first != "bnnmix":
        page = (ROOT / "docs/reference.md").read_text("utf-8")
        listed = re.search(rf"^::: (\S+\.{first})$", page, re.MULTILINE)
        assert listed, f"docs/reference.md no longer shows {first}."
    found = bm if first == "bnnmix" else pkgutil.resolve_name(listed[1])
    for part in rest:
        found = getattr(found, part)
    return found


def test_every_name_takes_the_calls_that_it_took(announced):
    broken = []
    for name, old in RELEASE["names"].items():
        found = find(name)
        if old:
            broken += [f"{name}: {fault}" for fault in breaks(old, of_function(found), announced)]
    assert broken == []


@pytest.mark.parametrize("name", RELEASE["attributes"])
def test_every_attribute_is_there(name, instances):
    kind, attributes = find(name), RELEASE["attributes"][name]
    own = [instance for instance in instances if isinstance(instance, kind)]
    fields = () if own else getattr(kind, "__dataclass_fields__", ())
    if "trend_" in attributes:  # Only a model that was given a trend has it.
        with_trend = [instance for instance in own if instance.trend]
        assert all(hasattr(instance, "trend_") for instance in with_trend)
        assert with_trend or kind is bm.BNNClassifier
        attributes = [name for name in attributes if name != "trend_"]
    for holder in own or [kind]:
        assert [a for a in attributes if a not in fields and not hasattr(holder, a)] == []


@pytest.mark.parametrize("name", RELEASE["commands"])
def test_every_command_takes_the_flags_that_it_took(name, announced):
    assert list(breaks(RELEASE["commands"][name], of_commands(app)[name], announced)) == []


@pytest.mark.parametrize(
    ("function", "works"),
    [
        (lambda a=0, b=1, d=4, *, e=5, c=2: 0, True),
        (lambda a, b=1, c=2: 0, True),
        (lambda a, b=1, *, c=3: 0, True),
        (lambda a, b=2, *, c=2: 0, False),
        (lambda a, b, *, c=2: 0, False),
        (lambda a, b=1: 0, False),
        (lambda a, *, b=1, c=2: 0, False),
        (lambda a, d=4, b=1, *, c=2: 0, False),
        (lambda a, b=1, *, c=2, d: 0, False),
    ],
)
def test_a_change_that_breaks_a_call_is_seen(function, works):
    old = of_function(lambda a, b=1, *, c=2: 0)
    assert any(breaks(old, of_function(function), {"c"})) != works


def test_only_settings_named_since_the_release_may_change():
    changelog = "## 0.2.0\n`--header-row` and `effort=2` change the seed.\n## 0.1.0\n`step`"
    named = announced_since("0.1.0", changelog)
    assert named & {"header_row", "effort", "seed", "step"} == {"header_row", "effort"}
