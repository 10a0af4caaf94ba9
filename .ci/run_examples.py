"""Run the `bash` and then the `python` blocks of Markdown pages, in the current folder.

Blocks marked `sh`, such as those that install or need a cluster, are only shown. On Windows each
line of a `bash` block goes to cmd.
"""

import re
import subprocess
import sys
from pathlib import Path


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def run_page(page):
    commands, programs = (blocks(page.read_text("utf-8"), kind) for kind in ("bash", "python"))
    print(f"{page.name}: {len(commands)} bash and {len(programs)} python block(s)", flush=True)
    if sys.platform == "win32":
        for line in "".join(commands).splitlines():
            subprocess.run(line, shell=True, check=True)
    else:
        subprocess.run(["bash", "-euc", "\n".join(commands)], check=True)
    subprocess.run([sys.executable, "-c", "\n".join(programs)], check=True)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        run_page(Path(name))
