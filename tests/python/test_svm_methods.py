"""The compact model, the bias, probabilities, and the ways to draw groups."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits, load_wine
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import Ridge
from sklearn.metrics import log_loss
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import sparsewise as sw


@pytest.fixture(scope="module")
def digits():
    X, y = load_digits(n_class=5, return_X_y=True)
    return X[:600] / 16, y[:600], X[600:] / 16, y[600:]


def signs(y):
    return np.where(y[:, None] == np.unique(y), 1.0, -1.0)


@pytest.mark.parametrize(
    ("how", "tolerance"),
    [
        ({}, 1e-9),
        ({"groups": 4, "refine": True}, 1e-7),
        ({"groups": 2, "group_share": 1}, 1e-9),
        ({"landmarks": 600}, 1e-3),
    ],
)
def test_a_bias_solves_the_bordered_system(digits, how, tolerance):
    X, y, T, _ = digits
    matrix = np.pad(rbf_kernel(X, gamma=0.05) + np.diag(np.where(y == 1, 0.02, 0.1)), (0, 1), constant_values=1)
    matrix[-1, -1] = 0
    *weights, bias = np.linalg.solve(matrix, np.pad(signs(y), ((0, 1), (0, 0))))
    model = sw.LsSvm(gamma=0.05, bias=True, one_vs_all=True, class_weight={1: 5}, **how).fit(X, y)
    np.testing.assert_allclose(model.decision_function(T), rbf_kernel(T, X, 0.05) @ weights + bias, atol=tolerance)


@pytest.mark.parametrize("bias", [False, True])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_compact_model_is_ridge_regression_on_nystroem_features(digits, dtype, bias):
    X, y, T, _ = digits
    means = np.array([X[y == label].mean(axis=0) for label in range(5)])  # Where k-means puts one landmark a class.
    ridge = Ridge(alpha=3, fit_intercept=bias)
    features = Nystroem(gamma=0.05, n_components=5).fit(means).transform
    model = sw.LsSvm(gamma=0.05, regularization=3, landmarks=5, one_vs_all=True, bias=bias).fit(X.astype(dtype), y)
    expected = ridge.fit(features(X), signs(y)).predict(features(T))
    np.testing.assert_allclose(model.decision_function(T), expected, atol=5e-3)


def test_a_compact_model_is_small_and_as_good_as_random_landmarks(digits):
    X, y, T, truth = digits
    model = sw.LsSvm(gamma=0.05, landmarks=40, one_vs_all=True).fit(X, y)
    peer = make_pipeline(Nystroem(gamma=0.05, n_components=40, random_state=0), Ridge(alpha=0.1)).fit(X, signs(y))
    errors = [np.mean((margins - signs(truth)) ** 2) for margins in (model.decision_function(T), peer.predict(T))]
    assert errors[0] < errors[1]
    assert len(pickle.dumps(model)) < X.nbytes / 10
    assert 0 < model.iterations_ < 40


@pytest.mark.parametrize("kernel", ["gaussian", "linear", "polynomial"])
def test_landmarks_may_be_dependent_or_the_same_in_single_precision(kernel):
    X = np.random.default_rng(0).normal(size=(1500, 2)).round(1).astype(np.float32)
    y = X[:, 0] + X[:, 1] > 0.55
    assert sw.LsSvm(landmarks=600, kernel=kernel, bias=True, regularization=1e-3).fit(X, y).score(X, y) > 0.96


@pytest.mark.parametrize(("how", "limit"), [({"landmarks": 100}, 1.4e6), ({"groups": 6, "refine": True}, 2.2e6)])
def test_kernel_values_that_do_not_fit_are_computed_again(digits, how, limit):
    X, y, T, _ = digits
    roomy, tight = (sw.LsSvm(memory_limit=each, threads=2, **how).fit(X, y % 2) for each in (None, limit))
    np.testing.assert_allclose(tight.decision_function(T), roomy.decision_function(T), atol=1e-12)
    with pytest.raises(sw.Error, match="memory limit"):
        sw.LsSvm(memory_limit=limit / 2, **how).fit(X, y % 2)


def test_refinement_takes_few_iterations(digits):
    assert sw.LsSvm(gamma=0.05, groups=3, refine=True).fit(digits[0].astype(np.float32), digits[1] % 2).iterations_ < 15


@pytest.mark.parametrize("how", [{"refine": True}, {"group_share": 0.1}, {"low_discrepancy": True}])
def test_classes_may_be_smaller_than_the_number_of_groups(how):
    y = np.repeat([0, 1, 2, 3], [40, 1, 2, 30])
    X = np.eye(4)[y] + np.random.default_rng(0).normal(size=(len(y), 4)) / 20
    model = sw.LsSvm(groups=8, bias=True, search=True, **how).fit(X, y)
    assert np.isfinite(model.decision_function(X)).all()
    assert model.score(X, y) > 0.95


def distance_from_exact(X, y, **how):
    exact = sw.LsSvm(gamma=1).fit(X, y).decision_function(X)
    found = [sw.LsSvm(gamma=1, seed=seed, **how).fit(X, y).decision_function(X) for seed in range(4)]
    return np.mean((found - exact) ** 2)


@pytest.fixture(scope="module")
def plane():
    X = np.random.default_rng(0).uniform(0, 4, (600, 2))
    return X, np.sin(2 * X[:, 0]) + 2 > X[:, 1]


def test_overlap_and_low_discrepancy_bring_groups_nearer_to_the_exact_answer(plane):
    plain = distance_from_exact(*plane, groups=8)
    assert distance_from_exact(*plane, groups=8, group_share=0.5) < plain / 2
    one_group = {"groups": 1, "group_share": 0.1}
    assert distance_from_exact(*plane, **one_group, low_discrepancy=True) < distance_from_exact(*plane, **one_group)
    assert distance_from_exact(*plane, groups=8, low_discrepancy=True) < plain


@pytest.mark.parametrize("how", [{}, {"one_vs_all": True}, {"landmarks": 30, "bias": True}, {"groups": 3}])
@pytest.mark.parametrize("priors", [[0.85, 0.15], [0.6, 0.3, 0.1]])
def test_probabilities_are_near_the_true_ones(priors, how):
    random, classes = np.random.default_rng(0), len(priors)
    y = random.choice(classes, 4000, p=priors)
    X = random.normal(size=(4000, classes)) + 1.5 * np.eye(classes)[y]
    true = priors * np.exp(1.5 * X[1000:])
    true /= true.sum(axis=1, keepdims=True)
    model = sw.LsSvm(gamma=0.02, regularization=1, probability=True, **how).fit(X[:1000], y[:1000])
    found = pickle.loads(pickle.dumps(model)).predict_proba(X[1000:])
    np.testing.assert_allclose(found.sum(axis=1), 1)
    assert log_loss(y[1000:], found) < log_loss(y[1000:], true) + 0.02
    assert np.array_equal(found.argmax(axis=1), model.predict(X[1000:]))


def test_a_model_that_has_learnt_noise_by_heart_is_not_sure_of_new_samples():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(600, 20)), random.integers(2, size=300)
    model = sw.LsSvm(regularization=1e-3, probability=True).fit(X[:300], y)
    assert np.abs(model.predict_proba(X[300:]) - 0.5).mean() < 0.1


def test_probabilities_are_there_only_when_asked_for(digits):
    model = sw.LsSvm().fit(*digits[:2])
    assert not hasattr(model, "predict_proba")
    with pytest.raises(sw.Error, match="fit it again"):
        model.set_params(probability=True).predict_proba(digits[2])


@pytest.mark.filterwarnings("ignore")
def test_the_new_options_pass_the_estimator_checks():
    check_estimator(sw.LsSvm(landmarks=30, bias=True, probability=True, low_discrepancy=True))


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ({"landmarks": 4}, "5 classes need"),
        ({"landmarks": -1}, "negative"),
        ({"landmarks": 50, "groups": 2}, "place of groups"),
        ({"group_share": 0.5}, "number of groups"),
        ({"group_share": 1.5, "groups": 2}, "at most 1"),
        ({"group_share": 0.5, "groups": 2, "refine": True}, "do not overlap"),
    ],
)
def test_settings_that_clash_are_refused(digits, bad, cause):
    with pytest.raises(sw.Error, match=cause):
        sw.LsSvm(**bad).fit(*digits[:2])


@pytest.mark.parametrize(
    ("options", "how"),
    [
        (["--landmarks", 12], {"landmarks": 12}),
        (["--groups", 3, "--group-share", 0.5], {"groups": 3, "group_share": 0.5}),
    ],
)
def test_the_command_gives_pythons_probabilities(cli, tmp_path, options, how):
    X, y = load_wine(return_X_y=True)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    pd.DataFrame(X).add_prefix("x").assign(kind=y).to_csv(tmp_path / "t.csv", index=False)
    flags = "--bias", "--probability", "--low-discrepancy", "--no-standardize"
    trained = json.loads(cli("svm", "train", "t.csv", "--target", "kind", *flags, *options, "-o", "m", "--json").stdout)
    assert trained["landmarks"] == how.get("landmarks", 0)
    expected = sw.LsSvm(search=True, bias=True, probability=True, low_discrepancy=True, **how).fit(X, y)
    cli("svm", "predict", "m", "t.csv", "-o", "out.csv")
    found = pd.read_csv(tmp_path / "out.csv")
    np.testing.assert_allclose(found[["p(0)", "p(1)", "p(2)"]], expected.predict_proba(X), atol=2e-3)
    assert np.mean(found["class"] == y) > 0.95
