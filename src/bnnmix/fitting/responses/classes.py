"""Classes, grades and shares."""

import numpy as np

from bnnmix.fitting.groupings.components import LOGISTIC_VAR
from bnnmix.fitting.model import FittedModel
from bnnmix.fitting.plan import Plan
from bnnmix.fitting.responses.base import Response, Sampled
from bnnmix.fitting.responses.inference import closed_form, sampled
from bnnmix.fitting.settings import CLOSED_FORM, Settings
from bnnmix.fitting.targets.copies import row_identities
from bnnmix.fitting.terms.recurring import find_settings
from bnnmix.model.noise import Noise
from bnnmix.posterior.classes import code_labels
from bnnmix.runtime.checks import Array
from bnnmix.runtime.execution import Execution

# Labels are exact, so without a floor the noise on their codes would collapse.
_CODE_NOISE_FLOOR = 0.1


class Classes(Response):
    """Under the softmax. Grades have an order, and shares are two classes with counts."""

    def takes_counts(self, settings: Settings) -> bool:
        return True

    def infer(self, plan: Plan, encoded: Array, how: Execution) -> Sampled:
        rows, settings, one_hot = self.rows, plan.input_map.settings, self._one_hot(plan)
        levels = [] if settings is None else [find_settings(settings, encoded)]
        if rows.groupings is not None:
            levels += [grouping.numbers(rows.groupings) for grouping in plan.groupings]
        chosen, counts = np.arange(len(rows)), None
        if rows.counts is not None:  # the units of one setting and batch become one row
            cells = row_identities(np.column_stack([encoded, *levels]))
            chosen = np.unique(cells, return_index=True)[1]
            counts = np.transpose([np.bincount(cells, rows.counts * mark) for mark in one_hot.T])
        found = sampled(
            plan,
            how,
            plan.input_map.apply(encoded[chosen]),
            one_hot[chosen],
            likelihood="softmax",
            levels=[numbers[chosen] for numbers in levels],
            counts=counts,
            ordered=plan.settings.order is not None,
        )
        return Sampled(*found, {})

    def _one_hot(self, plan: Plan) -> Array:
        assert self.rows.classes is not None
        return np.asarray(1.0 * (self.rows.classes[self.rows.values] == plan.classes))

    def variances(self, model: FittedModel, inputs: Array) -> dict[str, Array]:
        """In the log odds between two classes, or between the two end grades."""
        networks = model.networks
        assert networks is not None
        factor = 2 if model.settings.order is None else (2 * len(model.classes) / 3) ** 2
        variances = factor * networks.variances(inputs[:1], 0)[:, 0]
        variances[:, -1] = LOGISTIC_VAR
        return {model.target_names[0]: variances}


class CodedClasses(Classes):
    """By regression on coded labels, as Fisher and Marzouk do."""

    def takes_counts(self, settings: Settings) -> bool:
        return False

    def infer(self, plan: Plan, encoded: Array, how: Execution) -> Sampled:
        from bnnmix.fitting.calibration import leave_one_out_scale

        inputs, labels = plan.input_map.apply(encoded), self._one_hot(plan).argmax(axis=1)
        codes = code_labels(labels)[1].reshape(len(labels), -1)
        if plan.settings.method in CLOSED_FORM:
            grid = np.geomspace(_CODE_NOISE_FLOOR, 1.5, 12) ** 2
            plan, posterior = closed_form(plan, how, inputs, codes, None, grid)
        else:
            noise = Noise(floor=_CODE_NOISE_FLOOR, shared=True)
            plan, posterior = sampled(plan, how, inputs, codes, noise=noise)
        scale = leave_one_out_scale(posterior, plan.input_map.apply(encoded), codes, labels)
        return Sampled(plan, posterior, {"logit_scale": scale})
