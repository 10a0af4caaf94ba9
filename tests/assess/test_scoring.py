"""The scorer and the audits on draws whose worth is known, and problems of one's own."""

import numpy as np
import pytest

import bnnmix as bm
from bnnmix import problems


def perfect(count):
    return lambda problem, rng: rng.permutation(problem.functions)[:count]


def test_the_order_and_the_layout_of_draws_do_not_matter():
    problem = problems.load("xor")
    # Each of these chains holds a quarter of the values at the first row, so only all are right.
    chains = np.array(np.split(problem.functions[np.argsort(problem.functions[:, 0])], 4))
    layouts = chains, chains.swapaxes(0, 1), chains.swapaxes(0, 1).reshape(-1, 15)
    first, *others = (
        problems.score(lambda *_, x=x: x, problem).drop(columns="seconds") for x in layouts
    )
    assert first["passes"].item()
    assert all(first.equals(other) for other in others)


@pytest.mark.parametrize("name", ["diagonal", "heavy-tails", "paper"])
def test_fresh_perfect_draws_pass_though_the_posterior_has_far_tails(name, rng):
    problem = problems.load(name)
    scan = bm.exact(bm.PriorDraws(problem.network, 2_000_000, 3), problem.X, problem.y, 0.01)
    pool = scan.sample_functions(20_000, 0)(problem.X_test)
    lines = problems.score(lambda *_: rng.choice(pool, 500, replace=False), [problem] * 30, seeds=1)
    assert lines["passes"].mean() >= 0.93
    # The floor's spread is a fair yardstick only if fresh draws have no rare, far higher scores.
    assert ((lines["joint_kl"] - lines["joint_kl_floor"]) / lines["joint_kl_error"]).max() < 4


def test_a_few_far_draws_of_the_reference_do_not_hide_a_narrow_method():
    def narrow(problem, rng):
        mean = problem.functions.mean(axis=0)
        return mean + 0.7 * (rng.permutation(problem.functions[2048:])[:500] - mean)

    line = problems.score(narrow, "deep").iloc[0]
    assert line["joint_kl"] > line["joint_kl_floor"] + 5 * line["joint_kl_error"]


def test_the_joint_audit_sees_every_one_of_interleaved_chains(rng):
    # Each of two chains keeps to one sign at the first row, so only both together are right.
    reference, other = rng.normal(size=(2, 2000, 4))
    other[:, 0] = np.abs(other[:, 0]) * np.resize([1, -1], len(other))
    together, alone = (bm.audit_functions(reference, draws) for draws in (other, other[::2]))
    assert together.energy_distance.mean() < alone.energy_distance.mean() / 10


def test_the_floor_matches_the_number_of_draws():
    few, many = (problems.score(perfect(count), "gap").iloc[0] for count in (60, 500))
    assert few["passes"]
    assert many["passes"]
    assert few["kl_floor"] > 3 * many["kl_floor"]
    assert not problems.score(perfect(1), "gap")["passes"].item()


def test_erratic_collapsed_and_blind_methods_fail_and_collapse_loses_to_roughness():
    runs = iter([0.0, 0.0, 1.0])

    def wide(problem, rng, factor):
        mean = problem.functions.mean(axis=0)
        return mean + factor * (perfect(500)(problem, rng) - mean)

    methods = {
        "erratic": lambda problem, rng: perfect(500)(problem, rng) + next(runs),
        "prior": lambda problem, rng: problem.predict(rng.normal(size=(500, problem.dimension))),
        "collapsed": lambda problem, rng: wide(problem, rng, 0.0),
        "rough": lambda problem, rng: wide(problem, rng, 3.0),
    }
    found = {name: problems.score(method, "gap").iloc[0] for name, method in methods.items()}
    assert not any(line["passes"] for line in found.values())
    assert found["erratic"]["kl_worst"] > 2 * found["erratic"]["kl"]
    assert found["erratic"]["kl_error"] == found["rough"]["kl_error"]
    for measure in ("kl", "joint_kl"):
        assert found["collapsed"][measure] > 1.5 * found["rough"][measure]


@pytest.mark.parametrize("name", ["moons", "iris", "classes"])
def test_the_class_audit_allows_for_the_draws_sampling_error(name, rng):
    problem = problems.load(name)

    def differs(functions):
        return (
            bm.audit(problem.reference, problem.probabilities(functions))
            .summary()["verdict"]
            .eq("resolved")
            .any()
        )

    assert np.mean([differs(perfect(200)(problem, rng)) for _ in range(15)]) <= 0.2
    assert differs(0.6 * perfect(200)(problem, rng))


def test_a_logit_for_each_of_two_classes_gives_the_same_probabilities(rng):
    problem = problems.load("moons")
    offset = rng.normal(size=problem.functions.shape)
    pairs = np.stack([offset, offset + problem.functions], axis=-1)
    np.testing.assert_allclose(problem.probabilities(pairs), problem.reference.probabilities())


def test_a_problem_of_ones_own_is_certified_saved_and_scored(tmp_path):
    net, X, y = (
        bm.Network(1, (3,), "tanh", 2.0, 1.0),
        np.array([[-1.0], [0.2], [1.0]]),
        [0.5, 0, -0.4],
    )
    mine = problems.create(net, X, y, [[-2.0], [0.5], [3.0]], noise_var=0.1, name="mine")
    mine.save(tmp_path / "mine.bnn")
    again = problems.load(tmp_path / "mine.bnn")
    assert (again.certificate, again.network) == ("scan", net)
    assert "prior mass" in again.blind_spot

    def scan(problem, rng):
        draws = bm.PriorDraws(problem.network, 50_000, int(rng.integers(2**31)))
        return bm.exact(draws, problem.X, problem.y, problem.noise_var)

    found = problems.score(scan, names=[mine, again, "diagonal"])
    assert found.index.tolist() == ["mine", "mine", "diagonal"]
    assert found["kl"].iloc[0] == found["kl"].iloc[1] < 2 * found["kl_floor"].iloc[0]
    with pytest.raises(ValueError, match="noise_var"):
        problems.create(net, X, y, X)
