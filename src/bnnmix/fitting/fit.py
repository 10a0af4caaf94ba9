"""From rows and settings to a fitted model."""

import datetime
from dataclasses import replace

from bnnmix.fitting.groupings.components import variance_components
from bnnmix.fitting.inputs.domain import TrainingDomain
from bnnmix.fitting.inputs.relevance import relevance
from bnnmix.fitting.knowledge import with_directions, with_law
from bnnmix.fitting.model import FittedModel
from bnnmix.fitting.plan import draft
from bnnmix.fitting.responses.base import Response
from bnnmix.fitting.responses.classes import Classes, CodedClasses
from bnnmix.fitting.responses.numbers import Numbers
from bnnmix.fitting.rows import Rows
from bnnmix.fitting.settings import Settings
from bnnmix.runtime.atomic import PathLike
from bnnmix.runtime.checks import Array
from bnnmix.runtime.execution import Execution
from bnnmix.runtime.notices import announce
from bnnmix.runtime.parallel import Cluster

_PROBES = 200


def fit(
    rows: Rows, settings: Settings, client: Cluster = None, checkpoint: PathLike | None = None
) -> FittedModel:
    """Plan the model, infer it, and set it against what the user knew. It warns of every doubt."""
    how = Execution(settings.n_jobs, settings.progress, client, checkpoint, settings.device)
    if settings.method == "infinite" and (client or checkpoint or settings.device != "cpu"):
        raise ValueError("method='infinite' takes no cluster, checkpoint or device.")
    kind = (CodedClasses if settings.coded else Classes) if rows.classify else Numbers
    response = kind(rows, settings)
    plan, encoded = draft(response.planned, settings)
    plan, posterior, parts = response.infer(plan, encoded, how)
    weights = relevance(plan.input_map, posterior, encoded)
    domain = TrainingDomain.fit(plan.input_map.places(encoded), encoded, weights)
    doubts = [*plan.doubts, *posterior.doubts]
    notes, today = [*rows.notes, *plan.notes, *plan.choices], datetime.date.today().isoformat()
    schema = plan.encoder.columns.schema
    model = FittedModel(plan, posterior, domain, rows, schema, doubts, notes, today, **parts)
    model = _with_components(with_law(with_directions(model, encoded)), response, encoded)
    announce(model.doubts, plan.notes)
    return model


def _with_components(model: FittedModel, response: Response, encoded: Array) -> FittedModel:
    if not (groupings := model.plan.groupings):
        return model
    inputs = model.plan.input_map.apply(encoded[:: len(encoded) // _PROBES + 1])
    components: list[list[str | float]] = [
        [target, source, *figures]
        for target, variances in response.variances(model, inputs).items()
        for source, figures in variance_components(groupings, variances).items()
    ]
    return replace(model, components=components)
