"""A commit's source in a folder of its own, and its `bnnmix` command."""

import compileall
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib

from benchmarks.shared.measure import measure
from benchmarks.shared.paths import ROOT


class Checkout:
    """`commit` may be "." for the working tree, which is copied, so later edits do not count."""

    def __init__(self, commit, folder):
        self.commit, self.folder, self.cache = commit, folder, folder / "cache"
        self.cache.mkdir(parents=True)
        if commit == ".":
            shutil.copytree(ROOT / "src", folder / "src", ignore=lambda *_: ["__pycache__"])
            shutil.copy(ROOT / "pyproject.toml", folder)
        else:
            command = ["git", "archive", commit, "src", "pyproject.toml"]
            archive = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE)
            if archive.returncode:
                raise SystemExit(f"Cannot check out {commit}.")
            subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)
        compileall.compile_dir(folder / "src", quiet=1)  # as pip does
        project = tomllib.loads((folder / "pyproject.toml").read_text("utf-8"))["project"]
        module, function = project["scripts"]["bnnmix"].split(":")
        self._program = [sys.executable, "-c", f"from {module} import {function}; {function}()"]

    def run(self, arguments, folder, cache):
        """The seconds and gigabytes of one command, run in `folder`."""
        settings = {"PYTHONPATH": str(self.folder / "src"), "BNNMIX_CACHE": str(cache)}
        with tempfile.TemporaryFile("w+") as log:
            try:
                command = [*self._program, *arguments]
                return measure(command, cwd=folder, env=os.environ | settings, stderr=log)
            except subprocess.CalledProcessError:
                log.seek(0)
                words = " ".join(map(str, arguments))
                raise SystemExit(
                    f"At {self.commit}, bnnmix {words} failed:\n{log.read()}"
                ) from None
