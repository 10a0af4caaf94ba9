import json
import pickle

import numpy as np
import pandas as pd
import pytest
from encoders import Encoding, encoder_for
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.estimator_checks import check_estimator
from sklearn.utils.validation import check_is_fitted

from bnnmix.fitting.inputs.arrays import check_same_order
from bnnmix.fitting.inputs.encoding import Encoder
from bnnmix.runtime.notices import DataWarning
from bnnmix.tables import limits

pytestmark = pytest.mark.filterwarnings("error::bnnmix.runtime.notices.DataWarning")


@pytest.fixture
def beams():
    return pd.DataFrame(
        {
            "span": [2.0, 3.0, 7.0, 4.0],
            "wood": ["oak", "ash", "elm", "oak"],
            "dry": ["no", "yes", "yes", "yes"],
            "day": pd.to_datetime(["1970-01-02", "1970-01-03", "1970-01-05", "1970-01-11"]),
        }
    )


def test_a_frame_is_encoded(beams):
    encoder = encoder_for(beams)
    assert encoder.names == ["span", "wood=ash", "wood=elm", "wood=oak", "dry=yes", "day"]
    assert encoder.continuous.tolist() == [True, False, False, False, False, True]
    assert [(i.name, i.kind, i.columns, i.levels) for i in encoder.inputs[:2]] == [
        ("span", "number", [0], ()),
        ("wood", "category", [1, 2, 3], ("ash", "elm", "oak")),
    ]
    wanted = [[2, 0, 0, 1, 0, 1], [3, 1, 0, 0, 1, 2], [7, 0, 1, 0, 1, 4], [4, 0, 0, 1, 1, 10]]
    np.testing.assert_array_equal(encoder.transform(beams), wanted)


def test_frames_match_by_name_and_arrays_by_position(beams):
    encoder = encoder_for(beams, ignore=["dry"], owner="Model")
    wanted = encoder.transform(beams)
    other = beams[["day", "wood", "span"]].assign(extra=np.inf).rename(columns=str.upper)
    for X in (other, beams.to_numpy(), beams.to_numpy().tolist(), beams.astype(str)):
        np.testing.assert_array_equal(encoder.transform(X), wanted)
    with pytest.raises(ValueError, match="X lacks the column 'wood'"):
        encoder.transform(beams.drop(columns="wood"))
    with pytest.raises(ValueError, match="X has 3 features, but Model is expecting 4 features"):
        encoder.transform(np.ones((2, 3)))


@pytest.mark.parametrize("dtype", [int, np.uint8, np.float32, bool, object, str, float])
def test_arrays_of_any_type_are_float64_and_untouched(dtype):
    wanted = np.array([[0.0, 1], [1, 0], [1, 1]])
    X = wanted.astype(dtype)
    X.flags.writeable = False
    for given in (X, X.tolist(), pd.DataFrame(X)):
        encoded = encoder_for(given).transform(given)
        assert encoded.dtype == np.float64
        assert not np.shares_memory(encoded, X)
        np.testing.assert_array_equal(encoded, wanted)


@pytest.mark.parametrize(
    ("column", "wanted"),
    [
        (pd.array([1, None, 3], dtype="Int64"), [1, 2, 3]),
        (pd.array([1, None, 3], dtype="Float32"), [1, 2, 3]),
        (pd.array([1, None, 3], dtype="int64[pyarrow]"), [1, 2, 3]),
        (pd.array([True, None, False], dtype="boolean"), [1, 0.5, 0]),
        (pd.Series([True, None, False], dtype=object), [1, 0.5, 0]),
        (pd.Series([1, pd.NA, "3"], dtype=object), [1, 2, 3]),
        (pd.array(["$1", None, "$3"], dtype="string"), [1, 2, 3]),
        (pd.Categorical([7, None, 3]), [1, 0.5, 0]),
        (pd.Categorical(["NA", None, "EU"], ["NA", "unused", "EU"]), [1, 0.5, 0]),
        (pd.to_timedelta(["1s", None, "3s"]), [1, 2, 3]),
        (pd.to_datetime(["1970-01-02 01:00+01:00", None, "1970-01-04 01:00+01:00"]), [1, 2, 3]),
        (pd.PeriodIndex(["1970-01-02", None, "1970-01-04"], freq="D"), [1, 2, 3]),
        (["2 Jan 1970", "n/a", "4 Jan 1970"], [1, 2, 3]),
    ],
)
def test_gaps_in_every_column_type_are_imputed_with_an_indicator(column, wanted):
    X = pd.DataFrame({("a", 1): column}).set_axis(["r", "r", "s"])
    before = X.copy()
    encoder = encoder_for(X)
    assert "imputed, and marked by an indicator: 1 value in" in encoder.notes[-1]
    np.testing.assert_array_equal(encoder.transform(X).T, [wanted, [0, 1, 0]])
    assert not encoder.unfamiliar(X).any()
    pd.testing.assert_frame_equal(X, before)


@pytest.mark.parametrize(
    "X",
    [
        np.array([[1, np.nan], [np.nan, np.nan], [3, np.nan]]),
        [[1, None], [pd.NA, None], [3, None]],
        np.ma.masked_equal([[1, 9], [9, 9], [3, 9]], 9),
    ],
)
def test_gaps_in_arrays(X):
    encoder = encoder_for(X)
    assert "1 value in 'x0', 3 values in 'x1'" in encoder.notes[-1]
    np.testing.assert_array_equal(encoder.transform(X), [[1, 0, 0, 1], [2, 1, 0, 1], [3, 0, 0, 1]])


def test_new_gaps_and_categories_are_warned_of_and_flagged(beams):
    encoder = encoder_for(beams)
    new = beams.assign(span=[np.nan, 1, 1, 1], wood=["OAK ", "fir", "elm", "oak"])
    with pytest.warns(DataWarning, match="'fir'"), pytest.warns(DataWarning, match="in 'span'"):
        encoded = encoder.transform(new)
    np.testing.assert_array_equal(encoded[:2, :4], [[3.5, 0, 0, 1], [1, 0.25, 0.25, 0.5]])
    assert np.argwhere(encoder.unfamiliar(new)).tolist() == [[0, 0], [1, 1]]


def test_frames_lose_useless_columns_and_arrays_keep_them():
    X = pd.DataFrame({"id": range(8), "same": 1.0, "x": np.arange(8.0) ** 2})
    encoder = encoder_for(X)
    assert ["is ignored" in note for note in encoder.notes] == [True, True]
    assert encoder.ignored == {"id": "it looks like an identifier", "same": "it is constant"}
    np.testing.assert_array_equal(encoder.transform(X.to_numpy()), X[["x"]])
    np.testing.assert_array_equal(encoder_for(X.to_numpy()).transform(X), X)


def test_columns_of_an_array_are_chosen_by_position():
    X = np.array([[3, 1, 9], [7, 1, 8], [3, 1, 6]])
    encoder = encoder_for(X, ignore=[-1], categorical=[0])
    assert encoder.names == ["x0=7", "x1"]
    np.testing.assert_array_equal(encoder.transform(X), [[0, 1], [1, 1], [0, 1]])


def test_one_row_or_constants_still_give_a_column(beams):
    np.testing.assert_array_equal(encoder_for(beams[:1]).transform(beams[:1]), [[2, 1, 1, 1]])
    X = pd.DataFrame({"a": [1, 1], "b": ["u", "u"]})
    encoder = encoder_for(X)
    assert "constant" in encoder.notes[0]
    np.testing.assert_array_equal(encoder.transform(X), [[0], [0]])
    assert (encoder.names, encoder.continuous.tolist()) == (["constant"], [False])


@pytest.mark.parametrize(
    ("count", "step", "cycles"),
    [
        (10, "D", ()),
        (60, "D", ("week",)),
        (36, "MS", ("year",)),
        (72, "h", ("day",)),
        (30, "YS", ()),
    ],
)
def test_cycles_need_a_span_that_supports_them(count, step, cycles):
    X = pd.DataFrame({"t": pd.date_range("2020-01-01", periods=count, freq=step)})
    encoder = encoder_for(X)
    assert encoder.inputs[0].cycles == cycles
    encoded = encoder.transform(X)
    assert encoded.shape == (count, 1 + 2 * len(cycles))
    if cycles == ("week",):
        np.testing.assert_allclose(encoded[7:, 1:], encoded[:-7, 1:], atol=1e-9)


@pytest.mark.parametrize("form", [np.array, pd.DataFrame])
def test_infinity_is_refused_with_its_place(form):
    good, bad = form([[1.0, 2], [3, 4], [5, 7]]), form([[1.0, 2], [3, -np.inf], [5, np.inf]])
    for call in (encoder_for, encoder_for(good).transform):
        with pytest.raises(ValueError, match=r"X, row 1, column 'x?1'.*infinity"):
            call(bad)


@pytest.mark.parametrize(
    ("X", "error", "message"),
    [
        (np.ones(3), ValueError, "Reshape your data"),
        (np.ones((0, 3)), ValueError, "0 sample"),
        (pd.DataFrame({"a": []}), ValueError, "at least one row"),
        (pd.DataFrame({"a": [1j, 2]}), ValueError, "Complex data"),
        ([[1, 2], [3]], ValueError, "X, row 1 has 1 values"),
        (sparse.csr_array((10**5, 10**5)), ValueError, "sparse X .* would be made dense"),
        ({"a": [1, 2], "b": [1, 2, 3]}, ValueError, "column 'a' has 2 values, but 'b' has 3"),
        (pd.DataFrame({"a": ["1", "2", "3O"]}), ValueError, r"row 2.*'3O'.*categorical=\['a'\]"),
        (pd.DataFrame({"a": ["1/2/2025", "3/4/2025"]}), ValueError, "pandas.to_datetime"),
    ],
)
def test_bad_input_is_refused(X, error, message):
    with pytest.raises(error, match=message):
        encoder_for(X)


def test_the_encoded_size_is_limited(beams, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ENCODED_CELLS", 20)
    with pytest.raises(ValueError, match="Use at most 3 rows"):
        encoder_for(beams)


def test_an_encoder_survives_json_and_pickle(beams):
    encoder = encoder_for(beams.assign(span=[1, "<2", None, 4]), ignore=["dry"]).encoder
    stored = json.loads(json.dumps(encoder.to_json(), allow_nan=False))
    assert Encoder.from_json(stored) == pickle.loads(pickle.dumps(encoder)) == encoder
    stored["inputs"][1]["fill"].pop()
    with pytest.raises(ValueError, match="damaged"):
        Encoder.from_json(stored)


def test_an_input_with_limits_stays_a_number_with_indicators():
    X = pd.DataFrame({"lead": ["<0.05", "0.05", ">9", None, "0.3 ± 0.1"]})
    encoder = encoder_for(X)
    assert encoder.names == ["lead", "lead (below limit)", "lead (above limit)", "lead (missing)"]
    assert encoder.continuous.tolist() == [True, False, False, False]
    assert "2 cells such as '<0.05'" in encoder.notes[0]
    wanted = [[0.05, 1, 0, 0], [0.05, 0, 0, 0], [9, 0, 1, 0], [0.175, 0, 0, 1], [0.3, 0, 0, 0]]
    typed = encoder.frame(X)
    for given in (X, typed, X.to_numpy()):
        np.testing.assert_allclose(encoder.transform(given), wanted)
    np.testing.assert_allclose(encoder.transform(X[:1]), wanted[:1])
    assert encoder_for(typed).inputs == encoder.inputs


def test_a_limit_that_training_did_not_show_is_warned_of_and_flagged():
    encoder, new = encoder_for(pd.DataFrame({"a": [1, 2, 4]})), pd.DataFrame({"a": ["<2", "2"]})
    with pytest.warns(DataWarning, match="Each counts as its number"):
        assert encoder.transform(new).tolist() == [[2], [2]]
    assert encoder.unfamiliar(new).tolist() == [[True], [False]]


@pytest.mark.parametrize(
    "index", [[0, 1, 2], ["a", "a", "b"], pd.MultiIndex.from_arrays([[1, 1, 2], ["u", "v", "u"]])]
)
def test_the_same_labels_in_another_order_are_refused(index):
    X = pd.DataFrame({"a": [1, 2, 4]}, index)
    with pytest.raises(ValueError, match=r"X and groups have .* another order: row 0"):
        check_same_order(X, X["a"].iloc[::-1], "groups")
    for y in (X["a"], X["a"].set_axis([7, 1, 0]), X["a"].to_numpy()[::-1], X["a"].iloc[:2], None):
        check_same_order(X, y)


@pytest.mark.parametrize(
    "form",
    [
        sparse.csr_matrix,
        sparse.coo_array,
        sparse.dok_matrix,
        lambda X: pd.DataFrame(X).astype(pd.SparseDtype(float, 0.0)),
        lambda X: {"a": X[:, 0], "b": X[:, 1].tolist()},
    ],
)
def test_sparse_matrices_and_dicts_of_columns(form):
    X = np.array([[0.0, 2], [3, 0], [0, 5]])
    np.testing.assert_array_equal(encoder_for(form(X)).transform(form(X)), X)


def test_a_dict_may_hold_one_row_and_a_set_may_name_categories(beams):
    encoder = encoder_for(beams[["span", "wood"]], categorical={"span"})
    assert encoder.transform({"wood": "elm", "span": 3}).tolist() == [[0, 1, 0, 0, 0, 1, 0]]


@pytest.mark.parametrize("form", [pd.DataFrame, lambda X: X.astype(str)])
def test_a_time_zone_that_comes_or_goes_is_warned_of(form):
    local = pd.DataFrame({"t": pd.date_range("2025-01-01 09:00", periods=3, freq="h")})
    zoned = local.assign(t=local["t"].dt.tz_localize("Asia/Tokyo"))
    encoder = Encoding(Encoder.from_json(encoder_for(form(zoned)).encoder.to_json()))
    with pytest.warns(DataWarning, match="row 0, column 't'.* has no time zone"):
        encoder.transform(form(local))
    with pytest.warns(DataWarning, match="has a time zone"):
        encoder_for(form(local)).transform(form(zoned))
    elsewhere = zoned.assign(t=zoned["t"].dt.tz_convert("America/Lima"))
    for same in (form(elsewhere), encoder.frame(zoned).iloc[:]):
        np.testing.assert_allclose(
            encoder.transform(same)[:, 0] % 1, [0, 1 / 24, 2 / 24], atol=1e-9
        )


class Wrapper(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        self.encoder_ = encoder_for(X, owner="Wrapper")
        self.n_features_in_ = len(self.encoder_.source_names)
        return self

    def transform(self, X):
        check_is_fitted(self)
        return self.encoder_.transform(X)

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


@pytest.mark.filterwarnings("ignore::bnnmix.runtime.notices.DataWarning")
def test_an_estimator_built_on_it_passes_scikit_learns_checks():
    results = check_estimator(Wrapper(), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 30
