import os

import numpy as np
import pytest
from hypothesis import settings

os.environ["MPLBACKEND"] = "Agg"
os.environ["JAX_NUMPY_RANK_PROMOTION"] = "raise"
# Tests run side by side, so each gets one core unless it asks for more.
os.environ["LOKY_MAX_CPU_COUNT"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

# Another processor turns a seed into another chain. This shows whether the tests would survive.
SEED = int(os.environ.get("BNNMIX_TEST_SEED", 0))


@pytest.fixture(autouse=True, scope="session")
def _move_the_chains():
    from bnnmix.inference.sampling import runner

    with pytest.MonkeyPatch.context() as patch:
        if SEED:
            seeds = np.random.SeedSequence
            patch.setattr(runner, "SeedSequence", lambda seed, **key: seeds([seed, SEED], **key))
        yield


@pytest.fixture
def unmoved_chains(monkeypatch):
    """For comparing a chain with its twin in another process, which the seed above cannot reach."""
    from bnnmix.inference.sampling import runner

    monkeypatch.setattr(runner, "SeedSequence", np.random.SeedSequence)


@pytest.fixture
def rng():
    return np.random.default_rng(0)
