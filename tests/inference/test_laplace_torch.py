import numpy as np
import pytest
from reference import problem

import bnnmix as bm


@pytest.mark.filterwarnings("ignore:By default")
def test_our_laplace_agrees_with_laplace_torch_on_the_same_weights_and_prior():
    torch, laplace = pytest.importorskip("torch"), pytest.importorskip("laplace")
    (X, y, new), nn = problem(24, 2), torch.nn
    ours = bm.approximate(bm.Network(2, (3, 3), "tanh", 2.0, 1.0, 1.0, 1.0), X, y, 0.1, "laplace")
    model = nn.Sequential(nn.Linear(2, 3), nn.Tanh(), nn.Linear(3, 3), nn.Tanh(), nn.Linear(3, 1))
    (W1, W2), (b1, b2) = ours.candidates.layers, ours.candidates.biases
    flat = np.concatenate([W1[0].T, b1, W2[0].T, b2, ours.readout], axis=None)
    nn.utils.vector_to_parameters(torch.tensor(flat), model.double().parameters())
    precisions = torch.tensor([2 / 2, 1, 3 / 2, 1, 3 / 1, 1], dtype=torch.float64)
    theirs = laplace.Laplace(
        model, "regression", "all", "full", sigma_noise=0.1**0.5, prior_precision=precisions
    )
    rows = torch.utils.data.TensorDataset(torch.tensor(X), torch.tensor(y[:, None]))
    theirs.fit(torch.utils.data.DataLoader(rows, batch_size=24))
    mean, variance = (part.detach().numpy().ravel() for part in theirs(torch.tensor(new)))
    dist = ours.predict(new, noise=False)
    np.testing.assert_allclose(dist.mean(), mean, atol=1e-8)
    np.testing.assert_allclose(dist.var(), variance, rtol=1e-5)
