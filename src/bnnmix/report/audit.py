"""The audit of a table, as one page."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bnnmix.assess.audit.result import Audit
from bnnmix.assess.audit.table import FAR, LABELS, Comparison, readable
from bnnmix.inference.reference import NAMES
from bnnmix.report.pages import Section, picture, write_page
from bnnmix.runtime.outputs import OutputFile


def _closeness_against_score(ax: Axes, scores: pd.DataFrame) -> None:
    methods = scores.drop("reference")
    for number, (method, row) in enumerate(methods.iterrows()):
        point = row["kl_near"], row["log_likelihood"]
        ax.plot(*point, "osD^v<>P*"[number], color=f"C{number}", label=LABELS[method])
    ax.axhline(scores.at["reference", "log_likelihood"], color="black", linewidth=0.8)
    ax.axvline(scores.at["reference", "kl_near"], color="grey", linestyle=":")
    ax.set_xscale("log")
    ax.xaxis.set_major_formatter("{x:g}")
    ax.xaxis.set_minor_formatter("")
    ax.set(xlabel="KL from the reference", ylabel="held-out log-likelihood")
    assert isinstance(ax.figure, Figure)
    ax.figure.set_size_inches(4.6, 4.6)
    ax.figure.legend(loc="outside lower center", ncols=2, fontsize=8)


def _overlay(ax: Axes, found: Audit, row: int) -> None:
    found.plot(row, ax).set(xlabel="standardised target")


def write_audit(output: OutputFile, title: str, found: Comparison) -> None:
    network, health = found.reference.network, found.reference.diagnostics
    sections = [
        Section(
            "Ranked by closeness to the posterior",
            "KL is the divergence from the reference's predictive, in nats: near the data at "
            f"held-out rows, and far from it at the same rows moved {FAR:g} times as far from the "
            "centre. Variance is the method's over the reference's. The first line is one half of "
            "the reference against the other, and its held-out score. A KL that is not resolved "
            "is within sampling noise. MAP's time includes the search "
            "that Laplace, last layer and the variational fit start from.",
            table=readable(found.scores),
        ),
        Section(
            "Close is not the same as good",
            "A method can predict held-out rows well and still be far from the posterior.",
            (
                picture(
                    "Solid line: the reference's score. Dotted: the KL between its halves.",
                    _closeness_against_score,
                    found.scores,
                ),
            ),
        ),
    ]
    for side, place in enumerate(("near the data", "far from the data")):
        row = int(found.audits["moment_matched"][side].kl.argmax())
        pictures = tuple(
            picture(LABELS[method], _overlay, found.audits[method][side], row)
            for method in found.scores.index.drop("reference")
        )
        text = "At the row where the reference is least Gaussian."
        sections.append(Section(f"Each method {place}", text, pictures))
    model = (
        f"Every method approximates one model: hidden layers of {list(network.hidden)} "
        f"{network.activation} units, and noise of deviation {found.noise_var**0.5:.3g} on the "
        f"standardised target. The reference is {health.chains} runs of "
        f"{NAMES[found.reference.method]}, with R-hat {health.rhat or 0:.3f} and an effective "
        f"sample size of {health.ess or 0:.0f}."
    )
    if health.checked_against:
        model += (
            f" It was checked against {health.checked_against}: predicted probabilities differ by "
            f"at most {health.gap:.3f}."
        )
    write_page(
        output, "sections.html", title=title, lead=model, doubts=found.doubts, sections=sections
    )
