"""Numbers, measured or known only as limits."""

from dataclasses import replace
from typing import cast

import numpy as np

from bnnmix.fitting.model import FittedModel
from bnnmix.fitting.plan import Plan, with_level_columns
from bnnmix.fitting.responses.base import Response, Sampled
from bnnmix.fitting.responses.dispersion import dispersion
from bnnmix.fitting.responses.inference import closed_form, sampled
from bnnmix.fitting.rows import Rows
from bnnmix.fitting.settings import CLOSED_FORM, GIBBS, Settings
from bnnmix.fitting.targets.evidence import piloted
from bnnmix.fitting.targets.readings import Targets
from bnnmix.posterior.base import Posterior
from bnnmix.runtime.checks import Array
from bnnmix.runtime.execution import Execution

_MOST_NOISE, _NOISE_LEVELS = 2.0, 24
_PROBES = 200
# So few units, or so few to a row, each get a row, which keeps the readout's closed form.
_FEW_UNITS, _FEW_A_ROW = 300, 1.5
# Otherwise the plan, and the pilot that chooses the target's scale, see about this many.
_PLANNED_UNITS = 60


class Numbers(Response):
    def __init__(self, rows: Rows, settings: Settings) -> None:
        super().__init__(rows, settings)
        self._counted = self.rows.total > len(self.rows)
        if self._counted:
            self.planned = self.rows.units(_PLANNED_UNITS, every_row=True)

    def takes_counts(self, settings: Settings) -> bool:
        many = self.rows.total > max(_FEW_UNITS, _FEW_A_ROW * len(self.rows))
        return many and settings.method in GIBBS

    def infer(self, plan: Plan, encoded: Array, how: Execution) -> Sampled:
        kept = np.delete(np.arange(len(encoded)), list(plan.copies))
        rows, encoded = self.planned.take(kept), encoded[kept]
        if plan.settings.method in GIBBS:
            plan = piloted(plan, rows, encoded)
        if self._counted:
            rows, encoded = self.rows, plan.encoder.matrix(self.rows.X)
            plan = replace(plan, input_map=replace(plan.input_map, polynomial=None))
            plan = with_level_columns(plan, len(plan.groupings))
        targets = Targets.of(rows, plan.readings)
        infer = self._closed_form if plan.settings.method in CLOSED_FORM else self._sampled
        plan, posterior = infer(drafted := plan, rows, encoded, targets, how)
        if self._counted and (excess := _misfit(plan, posterior, rows, encoded, targets)) > 1:
            assert rows.counts is not None
            note = (
                "The counts stray from the fitted distribution by more than chance explains, so "
                f"the intervals are made about {excess**0.5:.1f} times as wide."
            )
            fewer = replace(rows, counts=rows.counts / excess)
            drafted = replace(drafted, notes=[*drafted.notes, note])
            plan, posterior = infer(drafted, fewer, encoded, targets, how)
        if (known := targets.known_var) is None:
            return Sampled(plan, posterior, {"target_map": targets.map})
        some = np.linspace(0, len(rows) - 1, min(len(rows), _PROBES)).astype(int)
        levels, batch = _groups(plan, rows.take(some))
        inputs = np.c_[plan.input_map.apply(encoded[some]), levels]
        functions = posterior.mixtures(inputs, False, np.zeros(1), *batch)
        plan = replace(plan, notes=[*plan.notes, *targets.notes_on_bars(some, functions)[:1]])
        error_var = known.mean(axis=0, where=~np.isnan(targets.lower))
        return Sampled(plan, posterior, {"target_map": targets.map, "error_var": error_var})

    def _closed_form(
        self, plan: Plan, rows: Rows, encoded: Array, targets: Targets, how: Execution
    ) -> tuple[Plan, Posterior]:
        if (known := targets.known_var) is not None and known.shape[1] > 1:
            raise ValueError(
                f"method={plan.settings.method!r} takes y_std for one target only. Use 'mclmc'."
            )
        grid = np.geomspace(np.clip(targets.floor.max(), 3e-3, 1.0), _MOST_NOISE, _NOISE_LEVELS)
        return closed_form(plan, how, plan.input_map.apply(encoded), targets.points, known, grid**2)

    def _sampled(
        self, plan: Plan, rows: Rows, encoded: Array, targets: Targets, how: Execution
    ) -> tuple[Plan, Posterior]:
        gibbs, inputs = plan.settings.method in GIBBS, plan.input_map.apply(encoded)
        levels, batch = _groups(plan, rows)
        if count := levels.shape[1]:
            first = plan.network().terms[-count].columns[0]
            np.put_along_axis(inputs, first + levels, 1.0, axis=1)
        plan, posterior = sampled(
            plan,
            how,
            inputs,
            targets.lower if gibbs else targets.points,
            targets.known_var,
            upper=targets.upper if gibbs else None,
            batch=batch[0] if batch else None,
            groupings=count,
            counts=rows.counts if self._counted else None,
            noise=targets.noise(plan.noise_components),
            term_prior=plan.term_prior(),
        )
        fitted = replace(posterior.draws.fitted, most_latent_var=targets.most_latent_var())
        return plan, posterior.with_draws(replace(posterior.draws, fitted=fitted))

    def variances(self, model: FittedModel, inputs: Array) -> dict[str, Array]:
        """In the target's units. Under a transform, they are those about its typical value."""
        networks, target_map = model.networks, model.target_map
        assert networks is not None
        assert target_map is not None
        units = target_map.stretch(np.zeros((1, len(model.target_names))))[0]
        known = 0 * units if model.error_var is None else model.error_var
        found = {}
        for output, name in enumerate(model.target_names):
            variances = networks.variances(inputs, output).mean(axis=1)
            variances[:, -1] += known[output]
            found[name] = variances * units[output] ** 2
        return found


def _misfit(
    plan: Plan, posterior: Posterior, rows: Rows, encoded: Array, targets: Targets
) -> float:
    """The counts' dispersion, for the target that has the most."""
    levels, batch = _groups(plan, rows)
    inputs = np.c_[plan.input_map.apply(encoded), levels]
    alike = np.unique(np.column_stack([inputs, *batch]), axis=0, return_inverse=True)[1]
    ends = np.nan_to_num([targets.lower, targets.upper], posinf=1e9, neginf=-1e9)
    counts = cast(Array, rows.counts) * ~np.isnan(targets.lower).T
    return max(
        dispersion(counts[k], dist.cdf(ends[0, :, k]), dist.cdf(ends[1, :, k]), alike.ravel())
        for k, dist in enumerate(posterior.mixtures(inputs, True, np.zeros(1), *batch))
    )


def _groups(plan: Plan, rows: Rows) -> tuple[Array, list[Array]]:
    return plan.levels(rows.X[[]] if rows.groupings is None else rows.groupings)
