"""Run the `bash` and then the `python` blocks of Markdown pages, in the current folder.

Blocks marked `sh`, such as those that install or need a cluster, are only shown.
"""

import re
import subprocess
import sys
from pathlib import Path

for page in sys.argv[1:]:
    text = Path(page).read_text("utf-8")
    for language, command in (("bash", ["bash", "-euc"]), ("python", [sys.executable, "-c"])):
        blocks = re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
        print(f"{Path(page).name}: {len(blocks)} {language} block(s)", flush=True)
        subprocess.run([*command, "\n".join(blocks)], check=True)
