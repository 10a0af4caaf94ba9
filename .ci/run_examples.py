"""Run the `bash` and then the `python` blocks of Markdown pages, in the current folder.

Blocks marked `sh`, such as those that install or need a cluster, are only shown.
"""

import re
import subprocess
import sys
from pathlib import Path

RUNNERS = {"bash": ["bash", "-euc"], "python": [sys.executable, "-c"]}


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


if __name__ == "__main__":
    for page in map(Path, sys.argv[1:]):
        for language, command in RUNNERS.items():
            found = blocks(page.read_text("utf-8"), language)
            print(f"{page.name}: {len(found)} {language} block(s)", flush=True)
            subprocess.run([*command, "\n".join(found)], check=True)
