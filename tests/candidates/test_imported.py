import numpy as np
import pytest
from reference import problem
from sklearn.neural_network import MLPRegressor

import bnnmix as bm

X, Y, NEW = problem(40, 3)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("activation", ["relu", "tanh"])
def test_scikit_learn_networks_keep_their_features_and_get_equal_weights(activation):
    models = [
        MLPRegressor(
            hidden_layer_sizes=(6, 5), activation=activation, max_iter=20, random_state=seed
        ).fit(X, Y)
        for seed in range(3)
    ]
    imported = bm.import_networks(models)
    for model, features in zip(models, imported.features(NEW), strict=True):
        own = features @ model.coefs_[-1][:, 0] + model.intercepts_[-1]
        np.testing.assert_allclose(own, model.predict(NEW), atol=1e-10)
    post = bm.exact(imported, X, Y, 0.1)
    np.testing.assert_allclose(post.weights, 1 / 3)
    assert post.log_evidence is None


@pytest.mark.parametrize("activation", ["ReLU", "Tanh", "SiLU", "GELU"])
def test_torch_networks_keep_their_features(activation):
    torch = pytest.importorskip("torch")
    nn, unit = torch.nn, getattr(torch.nn, activation)
    body = nn.Sequential(nn.Linear(3, 7), unit(), nn.Dropout(), nn.Linear(7, 4, bias=False), unit())
    theirs = body.eval()(torch.tensor(NEW, dtype=torch.float32)).detach().numpy()
    ours = bm.import_networks(nn.Sequential(body, nn.Linear(4, 1))).features(NEW)[0]
    np.testing.assert_allclose(ours, theirs, atol=1e-5)


def test_an_unsupported_layer_is_named():
    nn = pytest.importorskip("torch").nn
    with pytest.raises(ValueError, match=r"BatchNorm1d.*unsupported"):
        bm.import_networks(nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4), nn.Linear(4, 1)))


def test_other_objects_are_refused():
    for model, message in [
        (MLPRegressor(), "not fitted"),
        (object(), "Cannot import"),
        ([], "empty"),
    ]:
        with pytest.raises(ValueError, match=message):
            bm.import_networks(model)
