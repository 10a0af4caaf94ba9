"""Short runs of a small network, which predict each row without having seen it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bnnmix.fitting.plan import Plan
from bnnmix.fitting.rows import Rows
from bnnmix.fitting.targets.copies import row_identities
from bnnmix.fitting.targets.far import far_group
from bnnmix.fitting.targets.readings import Reading, Targets
from bnnmix.inference.sampling.arguments import build_model
from bnnmix.inference.sampling.job import Job
from bnnmix.inference.sampling.runner import run_chain
from bnnmix.predictive.source import Components, Source
from bnnmix.runtime.checks import Array
from bnnmix.runtime.parallel import map_threads

FOLDS, _FEWEST_BATCHES, _SEED = 4, 3, 0
_HIDDEN, _STEPS, _DRAWS = (16, 16), 180, 6
_LEAST_CLIMB, _ROWS_A_CLIMB = 10, 5
_MOST_ROWS, _MOST_FAR = 1000, 40
# On fewer values, a run is mostly Python, and threads would only queue for the interpreter.
_WORTH_THREADS = 400


class Pilot:
    """Up to four runs, each of which holds out a share of the rows, or of the batches.

    It has a seed of its own, and puts the rows in an order of its own. So what it chooses depends
    on the data alone.

    Attributes:
        rows: The training rows that it predicts.
        folds: For each of those, the run that holds it out.
        novel: For each of those, whether it has no replicate, which would give it away.
    """

    def __init__(self, plan: Plan, training: Rows, encoded: Array) -> None:
        settings = replace(plan.settings, hidden=_HIDDEN, activation=None)
        input_map = replace(plan.input_map.only(plan.input_map.optional < 0), level_counts=())
        self._plan = replace(plan, settings=settings, input_map=input_map)
        self._priors = self._plan.network(), self._plan.scales(), self._plan.term_prior()
        # Dealing the rows out in order of their target gives every fold its share of the tails.
        order = training.standard_order(encoded)
        self._training = training = training.take(order)
        chosen = np.zeros(len(order), bool)
        chosen[np.linspace(0, len(order) - 1, _MOST_ROWS).round().astype(int)] = True
        for y in training.values.T:
            chosen[np.flatnonzero(far_group(y))[:_MOST_FAR]] = True
        self._chosen, self.rows = np.flatnonzero(chosen), order[chosen]
        units = self._chosen if training.groups is None else training.groups[chosen]
        units = pd.factorize(units)[0]
        self.folds = (
            units if units.max() + 1 >= _FEWEST_BATCHES else np.arange(len(units))
        ) % FOLDS
        self._inputs = input_map.apply(encoded[self.rows])
        self._n_jobs = settings.n_jobs if self._inputs.size > _WORTH_THREADS else 1
        places = row_identities(self._inputs)
        self.novel = np.bincount(places)[places] == 1

    def predict(self, readings: Sequence[Reading]) -> list[Source]:
        """Each target's held-out predictions, on the scale of its transform."""
        targets, inputs = Targets.of(self._training, readings), self._inputs
        noise, bars = targets.noise(self._plan.noise_components), targets.known_var
        network, scales, term_prior = self._priors

        def run(fold: int) -> list[Components]:
            seen, held = self.folds != fold, self.folds == fold
            rows = self._chosen[seen]
            known = None if bars is None else bars[rows]
            given = (inputs[seen], targets.lower[rows], known, noise, scales)
            model, arrays = build_model(
                network, *given, upper=targets.upper[rows], term_prior=term_prior
            )
            # A short run could not forget a start that had memorised a short table.
            climb = max(_LEAST_CLIMB, len(rows) // _ROWS_A_CLIMB)
            job = Job(
                "mclmc",
                model,
                arrays,
                _STEPS,
                _DRAWS,
                _SEED,
                compact=True,
                climb=climb,
                survey=False,
            )
            fitted = replace(run_chain(job, fold)[1].fitted, most_latent_var=most)
            shares, parts = np.full(_DRAWS, 1 / _DRAWS), []
            for output in range(len(readings)):
                part = fitted.components(inputs[held], output, shares, noise=True)
                bar_var = 0.0 if bars is None else bars[self._chosen[held], output, None]
                parts.append(part._replace(noise_var=part.noise_var + bar_var))
            return parts

        most = targets.most_latent_var()
        by_target = zip(*map_threads(run, range(self.folds.max() + 1), self._n_jobs), strict=True)
        back = np.argsort(np.argsort(self.folds, kind="stable"))
        return [
            Source.holding(Components.join(parts, axis=0)).select(back).rescale(scale, centre)
            for parts, scale, centre in zip(
                by_target, targets.map.scale, targets.map.centre, strict=True
            )
        ]
