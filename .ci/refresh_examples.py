"""Run pages of the manual, and put what their examples print and draw into them.

    python .ci/refresh_examples.py PAGE.md ...

A `text` block that directly follows a `bash` or `python` block gets that block's output, as a
terminal shows it. A picture `figures/example-NAME.png` is the `NAME.png` that the page wrote.
"""

import os
import pty
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BLOCK = re.compile(r"^```(bash|python)\n(.*?)^```\n(\n```text\n.*?^```\n)?", re.M | re.S)
MARK = "-- next block --"
WIDTH = 100


def printed(command, folder):
    """Notes are on standard error, which is no terminal here, so there is no progress bar."""
    ours, theirs = pty.openpty()
    how = {"stdout": theirs, "stderr": subprocess.PIPE, "env": os.environ | {"COLUMNS": f"{WIDTH}"}}
    with subprocess.Popen(command, cwd=folder, **how) as process:
        os.close(theirs)
        shown = b""
        with suppress(OSError):
            while more := os.read(ours, 1 << 16):
                shown += more
        notes = process.stderr.read().decode()
    if process.returncode:
        sys.exit(f"{command[-1]}\n{notes}")
    return re.sub(r"\x1b\[[\d;]*m| *\r", "", shown.decode()), notes


def refresh(page, folder):
    text = page.read_text("utf-8")
    blocks = [match.group(1, 2) for match in BLOCK.finditer(text)]
    outputs = {"bash": [], "python": []}
    for code in (code for language, code in blocks if language == "bash"):
        outputs["bash"].append("".join(printed(["bash", "-euc", code], folder)))
    program = f"print({MARK!r})\n".join(code for language, code in blocks if language == "python")
    outputs["python"] = printed([sys.executable, "-c", program], folder)[0].split(f"{MARK}\n")

    def filled(match):
        output = outputs[match[1]].pop(0).strip("\n")
        return f"```{match[1]}\n{match[2]}```\n" + f"\n```text\n{output}\n```\n" * bool(match[3])

    page.write_text(BLOCK.sub(filled, text), "utf-8")
    for name in re.findall(r"figures/example-([\w-]+\.png)", text):
        shutil.copy(folder / name, ROOT / "docs/figures" / f"example-{name}")


if __name__ == "__main__":
    for name in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as work:
            shutil.copytree(ROOT / "examples", Path(work) / "examples")
            refresh(Path(name), Path(work))
