"""Results as Markdown tables."""

import numpy as np


def mean_and_error(values, digits=2):
    error = (
        f" ± {np.std(values, ddof=1) / len(values) ** 0.5:.{digits}f}" if len(values) > 1 else ""
    )
    return f"{np.mean(values):.{digits}f}{error}"


def heading(*names):
    row(*names)
    print("|---" * len(names) + "|")


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)
