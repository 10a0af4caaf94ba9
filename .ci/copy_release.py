"""Copy what a release's manual promises into .ci/release, since CI may have no history.

    python .ci/copy_release.py COMMIT

`programs/` gets each page's runnable blocks, and `examples/` the scripts that they call.
`interface.json` gets what the built reference page shows, and the flags that any page shows.
"""

import argparse
import importlib
import json
import pkgutil
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

import yaml
from mkdocs.config import load_config
from mkdocstrings_handlers.python import do_filter_objects
from run_examples import blocks

ROOT = Path(__file__).resolve().parents[1]
COPY = ROOT / ".ci" / "release"


def copy_programs(release, pages):
    for page, text in pages.items():
        program = "\n".join(
            f"```{language}\n{block}```\n"
            for language in ("bash", "python")
            for block in blocks(text, language)
        )
        if program:
            (COPY / "programs" / page).write_text(program, "utf-8")
        for script in re.findall(r"examples/\w+\.py", program):
            shutil.copy(release / script, COPY / script)


def shown(release):
    """Each object on the reference page, with the members that mkdocstrings shows under it."""
    config = load_config(str(release / "mkdocs.yml"))
    plugin = config.plugins["mkdocstrings"]
    plugin.on_config(config)
    handler = plugin.get_handler("python")

    def walk(item, options, chosen=None):
        members = do_filter_objects(
            {
                n: m
                for n, m in item.all_members.items()
                if chosen or m.is_public or not m.is_imported
            },
            filters=options.filters,
            members_list=chosen,
            inherited_members=options.inherited_members,
            keep_no_docstrings=options.show_if_no_docstring,
        )
        if item.is_module:
            for member in members:
                if options.show_submodules or not member.is_module:
                    yield from walk(member, options)
        else:
            yield item, members

    page = (release / "docs/reference.md").read_text("utf-8")
    for path, settings in re.findall(r"^::: (\S+)\n((?: .*\n)*)", page, re.MULTILINE):
        options = handler.get_options((yaml.safe_load(settings) or {}).get("options", {}))
        yield from walk(handler.collect(path, options), options, options.members)


def public_names(module, prefix):
    for name in module.__all__:
        item = getattr(module, name)
        if isinstance(item, type(module)):
            yield from public_names(item, f"{prefix}.{name}")
        else:
            yield id(item), f"{prefix}.{name}"


def attributes(item, members):
    """Those with an entry or a line under "Attributes", and the fields in a class's signature."""
    names = [member.name for member in members if member.is_attribute]
    for section in item.docstring.parsed if item.docstring else ():
        if section.kind.value == "attributes":
            names += re.findall(r"\w+", " ".join(line.name for line in section.value))
    if "dataclass" in item.labels:
        names += [p.name for p in item.parameters if p.name in item.all_members]
    return sorted({name for name in names if not name.startswith("_")})


def python_interface(release, signature):
    public = dict(public_names(importlib.import_module("bnnmix"), "bnnmix"))
    names, held = {}, {}
    for item, members in shown(release):
        live = pkgutil.resolve_name(item.path)
        name = public.get(id(live), item.name)
        # No program can call the constructor of a class that is only returned.
        called = id(live) in public and (item.is_function or "__init__" in item.all_members)
        names[name] = signature(live) if called else None
        for method in (member.name for member in members if member.is_function):
            names[f"{name}.{method}"] = signature(getattr(live, method))
        if item.is_class and (found := attributes(item, members)):
            held[name] = found
    return {"names": names, "attributes": held}


def shown_flags(commands, manual):
    """Required flags stay too, or they would later be taken for new ones."""
    flags = set(re.findall(r"--\w[\w-]*", manual))
    for command in commands.values():
        named = command["named"].items()
        command["named"] = {n: d for n, d in named if n.split()[0] in flags or d is None}
        command["choices"] = {n: c for n, c in command["choices"].items() if n in command["named"]}
    return commands


def write_interface(about, sections):
    """One entry a line, so that a new release gives a readable diff."""
    parts = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in about.items()]
    for title, entries in sections.items():
        lines = ",\n".join(f'  "{name}": {json.dumps(entries[name])}' for name in sorted(entries))
        parts.append(f'"{title}": {{\n{lines}\n}}')
    (COPY / "interface.json").write_text("{\n" + ",\n".join(parts) + "\n}\n", "utf-8")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit")
    commit = parser.parse_args().commit
    with tempfile.TemporaryDirectory() as folder:
        release = Path(folder)
        archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
        subprocess.run(["tar", "-x"], input=archive, cwd=release, check=True)
        # From here on, `bnnmix` is the release's.
        sys.path[:0] = [str(release / "src"), str(ROOT / "tests")]
        from signatures import of_commands, of_function

        paths = [release / "README.md", *sorted(release.glob("docs/*.md"))]
        pages = {path.name: path.read_text("utf-8") for path in paths}
        commands = of_commands(pkgutil.resolve_name("bnnmix.cli.app:app"))
        sections = python_interface(release, of_function)
        sections["commands"] = shown_flags(commands, "\n".join(pages.values()))
        project = tomllib.loads((release / "pyproject.toml").read_text("utf-8"))["project"]

        shutil.rmtree(COPY, ignore_errors=True)
        for part in ("programs", "examples"):
            (COPY / part).mkdir(parents=True)
        copy_programs(release, pages)
        write_interface({"commit": commit, "version": project["version"]}, sections)


if __name__ == "__main__":
    main()
