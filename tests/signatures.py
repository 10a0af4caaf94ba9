"""Signatures of functions and commands as plain data, and what a change to one breaks.

A signature maps "positional" and "named" to parameters, and each parameter to its default as
text, or to None if it is required.
"""

import inspect
import re

import typer


def of_function(function):
    found = {"positional": {}, "named": {}}
    for name, p in inspect.signature(function).parameters.items():
        default = None if p.default is p.empty else repr(p.default)
        if p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD):
            found["named"]["*" if p.kind is p.VAR_POSITIONAL else "**"] = ""
        elif name != "self":
            found["named" if p.kind is p.KEYWORD_ONLY else "positional"][name] = default
    return found


def of_commands(app):
    """Each command's signature. A flag is named as it is typed: `--smooth`, `--seed VALUE`."""
    return {name: _of_command(c) for name, c in typer.main.get_command(app).commands.items()}


def _of_command(command):
    positional, named, choices = {}, {}, {}
    for p in command.params:
        default = None if p.required else str(p.default)
        if p.param_type_name == "argument":
            positional[f"argument {len(positional) + 1}{'...' * (p.nargs < 0)}"] = default
            continue
        for flag in p.opts + p.secondary_opts:
            name = flag if p.is_flag else f"{flag} VALUE{'...' * p.multiple}"
            named[name] = default
            if p.type_descriptor.choices:
                choices[name] = list(p.type_descriptor.choices)
    return {"positional": positional, "named": named, "choices": choices}


def breaks(old, new, announced=()):
    """Each way in which a call to `old` fails with `new`, or gets a default not `announced`."""
    before, now = (side["positional"] | side["named"] for side in (old, new))
    # A flag may become repeatable.
    now = {name if name in before else name.removesuffix("..."): d for name, d in now.items()}
    order = list(now)[: len(new["positional"])]
    if order[: len(old["positional"])] != list(old["positional"]):
        yield f"no longer starts with {list(old['positional'])}"
    for name, default in before.items():
        if name not in now:
            yield f"{name} is gone"
        elif default is not None and now[name] is None:
            yield f"{name} has lost its default"
        elif default not in (None, now[name]) and _setting(name) not in announced:
            yield f"{name} was {default} and is {now[name]}, but CHANGELOG.md does not name it"
    yield from (f"{name} is new and required" for name in now.keys() - before if now[name] is None)
    for name, values in old.get("choices", {}).items():
        kept = new["choices"].get(name, values)
        yield from (f"{name} refuses {value}" for value in values if value not in kept)


def announced_since(version, changelog):
    """The settings that the changelog names as code, above the heading of that version."""
    recent = re.split(rf"^#+ \W*{re.escape(version)}\b", changelog, flags=re.MULTILINE)[0]
    code = " ".join(re.findall(r"`([^`]+)`", recent))
    return {_setting(word) for word in re.findall(r"[\w-]+", code)}


def _setting(name):
    return name.split()[0].lstrip("-").replace("-", "_")
