"""`design`: choose a kind of design, and write out its runs."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bnnmix.decide.designs import classical, optimal
from bnnmix.decide.designs.appraisal import appraise
from bnnmix.decide.designs.classical import Core, Unsuited
from bnnmix.decide.designs.layout import MODELS, Layout
from bnnmix.decide.designs.split_plot import split_plot
from bnnmix.decide.search.region import Ranges, search_region
from bnnmix.decide.search.spread import spread_out
from bnnmix.fitting.groupings.labels import WHOLE_PLOT
from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array
from bnnmix.tables.names import find_all, matches
from bnnmix.tables.origin import counted

KINDS = ("auto", *classical.KINDS, "optimal", "space-filling")
_MOST_RUNS, _MOST_INPUTS, _FILLING_POINTS = 1000, 60, 2000
# "auto" takes a classical design only if so few runs are left over for its centre.
_MOST_EXTRAS = 5
# Runs beyond a model's terms, which a design needs in order to judge that model.
_SPARE_RUNS = 3
_MOST_SPLIT_RUNS = 200


def design(
    ranges: Ranges,
    count: int = 16,
    kind: str = "auto",
    *,
    constraints: Sequence[str] | None = None,
    blocks: int = 1,
    replicates: int = 1,
    terms: str | None = None,
    hard_to_change: Sequence[str] | str | None = None,
    whole_plots: int | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """The first runs of an experiment, in random order.

    Args:
        ranges: By input, as for `suggest`: (low, high), a list of values or categories, or one
            value. No run leaves them.
        count: How many runs there are in all. A classical design is repeated as often as it fits,
            and centre points make up the rest.
        kind: "factorial", "screening", "composite", "box-behnken", "mixture", "optimal" or
            "space-filling". "auto" takes the classical design that estimates most with these runs,
            or else an optimal one.
        constraints: Comparisons of inputs, such as "a + b + c == 1".
        blocks: How many days or lots the runs are spread over. With several there is a column
            `block`, to pass as `groups` when you fit.
        replicates: How many times, at least, each setting is run.
        terms: What an optimal design is for: "linear", "interactions" or "quadratic". None is the
            fullest that the count allows.
        hard_to_change: Inputs that are set once for several runs, such as an oven's temperature.
            The design is then a split plot, with a column `whole_plot`.
        whole_plots: How many times those are set. The default is once for every four runs.

    Returns:
        A column for each input. `attrs` hold the "kind", and "notes" that say what it can estimate
        and how large an effect it would find. Their "levels" give each category's order, so that
        effects run from its first level to the others.

    Example:
        >>> runs = design({"time": (80.0, 90.0), "celsius": (170.0, 180.0)}, 13)
        >>> runs.attrs["kind"], sorted(set(runs["time"]))
        ('composite', [80.0, 85.0, 90.0])
    """
    count, blocks = checks.integer("count", count, 2), checks.integer("blocks", blocks)
    replicates, kind = checks.integer("replicates", replicates), checks.choice("kind", kind, KINDS)
    if terms is not None and kind != "space-filling" and kind not in classical.KINDS:
        kind, terms = "optimal", checks.choice("terms", terms, MODELS)
    elif terms is not None:
        raise ValueError(f"terms applies to an optimal design, and not to kind={kind!r}.")
    if count > _MOST_RUNS or count % replicates or 2 * blocks > count:
        raise ValueError(
            f"count must be at most {_MOST_RUNS:,}, a multiple of replicates, and at least twice "
            f"blocks, not {count:,}."
        )
    rng, notes = np.random.default_rng(checks.integer("seed", seed, 0)), list[str]()
    layout = _layout(ranges, constraints, kind, notes)
    if blocks > 1 and matches("block", [axis.name for axis in layout.space.axes]):
        raise ValueError("An input is named 'block', as the column of blocks is. Rename it.")
    pool = optimal.candidates(layout, rng)
    if hard_to_change or whole_plots is not None:
        if kind not in ("auto", "optimal") or blocks > 1 or replicates > 1:
            raise ValueError(
                "A split plot is an optimal design. Leave out kind, blocks and replicates."
            )
        runs = _split_plot(
            layout, pool, hard_to_change or (), (count, whole_plots), terms, notes, rng
        )
        return _described(runs, layout, "split-plot", notes)
    kind, title, points = _runs(layout, pool, count // replicates, kind, terms, rng)
    points = rng.permutation(np.tile(points, (replicates, 1)))
    labels = None
    if blocks > 1:
        matrix = layout.matrix(layout.terms("quadratic"), points)[:, 1:]
        labels = optimal.in_blocks(matrix, len(layout.factors), blocks, rng)
        points, labels = points[np.argsort(labels, kind="stable")], np.sort(labels)
    runs = layout.space.frame(points)
    title += f", all run {replicates} times" * (replicates > 1)
    notes += [f"These {count} runs are {title}.", *appraise(layout, points, pool, labels)]
    if labels is not None:
        runs["block"] = [f"B{label + 1}" for label in labels]
        notes.append("Run one block at a time, and fit with groups=runs['block'] (--group block).")
    return _described(runs, layout, kind, notes)


def _described(runs: pd.DataFrame, layout: Layout, kind: str, notes: list[str]) -> pd.DataFrame:
    levels = {axis.name: list(axis.labels) for axis in layout.space.axes if axis.labels}
    runs.attrs = {"kind": kind, "notes": notes, "levels": levels}
    return runs


def _split_plot(
    layout: Layout,
    pool: Array,
    wanted: Sequence[str] | str,
    sizes: tuple[int, int | None],
    terms: str | None,
    notes: list[str],
    rng: np.random.Generator,
) -> pd.DataFrame:
    names = [layout.space.axes[k].name for k in layout.varying]
    hard = sorted(find_all([wanted] if isinstance(wanted, str) else wanted, names, "The design"))
    if not 0 < len(hard) < len(names) or matches(WHOLE_PLOT, names):
        raise ValueError(
            "hard_to_change must name some of the inputs that vary, but not all of them, and no "
            f"input may be named {WHOLE_PLOT}."
        )
    count, plots = sizes
    plots = (
        max(count // 4, len(hard) + 2) if plots is None else checks.integer("whole_plots", plots, 2)
    )
    if plots >= count or count > _MOST_SPLIT_RUNS:
        raise ValueError(
            f"A split plot needs more runs than its {plots} whole plots, and takes at most "
            f"{_MOST_SPLIT_RUNS}. Change count or whole_plots."
        )
    points, labels, remarks = split_plot(layout, pool, hard, (count, plots), terms, rng)
    notes += [
        f"These {count} runs are a D-optimal split-plot design in {plots} whole plots.",
        *remarks,
    ]
    return layout.space.frame(points).assign(**{WHOLE_PLOT: [f"W{label + 1}" for label in labels]})


def _layout(
    ranges: Ranges, constraints: Sequence[str] | None, kind: str, notes: list[str]
) -> Layout:
    if not (hasattr(ranges, "items") and 0 < len(ranges) <= _MOST_INPUTS):
        raise ValueError(
            f"Give the ranges of 1 to {_MOST_INPUTS} inputs, such as {{'time': (80.0, 90.0)}}."
        )
    named = {str(name): wanted for name, wanted in ranges.items()}
    texts = [constraints] if isinstance(constraints, str) else list(constraints or ())

    def within(texts: list[str]) -> Layout:
        space = search_region(pd.DataFrame(), named, texts, [], notes).space
        assert space is not None
        return Layout(space)

    layout = within(texts)
    if not layout.varying:
        raise ValueError("No input varies. Give a range such as (80.0, 90.0).")
    if kind == "mixture" and layout.mixture is None:
        parts = [axis for axis in layout.space.axes if axis.labels is None]
        total = 1 if max((axis.high for axis in parts), default=0) <= 1 else 100
        notes.append(f"The fractions add up to {total}. For another sum, give it as a constraint.")
        layout = within([*texts, f"{' + '.join(f'`{axis.name}`' for axis in parts)} == {total}"])
    return layout


def _runs(
    layout: Layout, pool: Array, count: int, kind: str, model: str | None, rng: np.random.Generator
) -> tuple[str, str, Array]:
    """The kind that was chosen, its description, and its points."""
    if kind == "space-filling":
        points = layout.space.fill(max(_FILLING_POINTS, 2 * count), rng)
        chosen = spread_out(layout.space.frame(points), min(count, len(points)), rng)
        return kind, "spread evenly over the ranges", points[np.resize(chosen, count)]
    ranks = {model: optimal.basis(layout, layout.terms(model), pool).shape[1] for model in MODELS}
    if found := _classical(layout, count, kind, ranks["quadratic"]):
        points, copies, left = found[1].filled(count)
        title = found[1].title + f", run {copies} times" * (copies > 1)
        central = found[0] != "mixture" and not all(layout.categories)
        extra = counted(left, "centre point" if central else "repeat")
        return found[0], title + f", with {extra}" * bool(left), points
    model = model or next((model for model in MODELS if ranks[model] <= count), "linear")
    if ranks[model] > count:
        raise ValueError(
            f"A {model} model of these inputs needs at least {ranks[model]} different runs. Raise "
            "count, or vary fewer inputs."
        )
    points = optimal.d_optimal(layout, layout.terms(model), pool, count, rng)
    return "optimal", f"a D-optimal design for the {model} model", points


def _classical(layout: Layout, count: int, kind: str, quadratic: int) -> tuple[str, Core] | None:
    """None for an optimal design. `quadratic` is the number of terms in that model."""
    suitable = []
    for name in classical.KINDS if kind == "auto" else [kind] * (kind in classical.KINDS):
        try:
            core = classical.KINDS[name](layout, count)
        except Unsuited as reason:
            if kind == "auto" or kind == "mixture":
                continue
            raise ValueError(
                f"A {name} design {reason}. Use kind='optimal' (--kind optimal), or change that."
            ) from None
        left = core.filled(count)[2]
        if kind != "auto" or name == "mixture":
            return name, core
        curved = name in ("composite", "box-behnken") or all(layout.categories)
        outgrown = not curved and count >= quadratic + _SPARE_RUNS
        if not outgrown and left <= (0 if all(layout.categories) else _MOST_EXTRAS):
            # One centre point alone gives no measure of the noise.
            suitable.append(((curved, core.resolution, not curved or left > 1), name, core))
    return max(suitable, key=lambda option: option[0])[1:] if suitable else None
