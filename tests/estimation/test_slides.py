import math

import pytest

import agents_sim as sim
from agents_sim.analysis import slides


@pytest.mark.parametrize(
    ("theta", "n", "epsilon", "expected"),
    [
        (0.8, 10, 1, 0.0355684641),
        (0.8, 10, 8 / 9, 0.0365698586),
        (0.3, 50, 0.5, 0.0099201690),
        (1, 10, 1, 0.0870113770),
        (0, 10, 0, 0),
        (0.999, 5000, 0, math.inf),
        (1, 0, 0, math.log(2)),
        (1, 7, math.inf, math.log(2)),
    ],
)
def test_expected_cross_entropy(theta, n, epsilon, expected):
    assert slides.expected_cross_entropy(theta, n, epsilon) == pytest.approx(expected, abs=1e-10)


def test_squared_error_matches_its_sum():
    terms = [
        math.comb(9, s) * 0.3**s * 0.7 ** (9 - s) * ((s + 2) / 13 - 0.3) ** 2 for s in range(10)
    ]
    assert slides.expected_squared_error(0.3, 9, 2) == pytest.approx(sum(terms))


def test_the_best_epsilon_matches_the_reference():
    found = [slides.best_epsilon(0.8, n) for n in (1, 2, 5, 10, 50, 300, 5000)]
    expected = [0.88889, 0.88889, 1.09586, 1.36376, 1.77903, 1.87045, 1.88778]
    assert found == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("theta", [1e-6, 0.02, 0.3, 0.49, 0.999])
@pytest.mark.parametrize("n", [1, 3, 40, 1000])
def test_each_epsilon_is_the_best_for_its_measure(theta, n):
    for measure, best in [
        (slides.expected_cross_entropy, slides.best_epsilon(theta, n)),
        (slides.expected_squared_error, slides.closed_form_epsilon(theta)),
    ]:
        lower, least, higher = (measure(theta, n, best * factor) for factor in (0.9, 1, 1.1))
        assert lower > least < higher


def test_the_special_cases_of_the_second_theorem():
    assert [slides.best_epsilon(theta, 9) for theta in (0, 0.5, 1)] == [0, math.inf, 0]
    assert slides.closed_form_epsilon(0.5 + 12**-0.5) == pytest.approx(1)


@pytest.mark.parametrize("arguments", [(1.1, 5, 1), (math.nan, 5, 1), (0.5, -1, 1), (0.5, 5, -1)])
def test_bad_arguments_are_refused(arguments):
    with pytest.raises(sim.InputError, match="must be"):
        slides.expected_cross_entropy(*arguments)
