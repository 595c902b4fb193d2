import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from worlds import market, played

import agents_sim as sim
from agents_sim.simulation.policies import Policy, best_of

CHANCES = [0.2, 0.5, 0.8]


def shares(policy, estimator="oracle", steps=10, chances=CHANCES, **top):
    """How often each of three fixed sellers is chosen in the last step."""
    sellers = [
        {"name": f"s{n}", "count": 1, "behaviour": {"kind": "fixed", "success": chance}}
        for n, chance in enumerate(chances)
    ]
    buyers = {"name": "buyers", "count": 10_000, "estimator": estimator, "policy": policy}
    model = sim.TrustModel(sim.Scenario(steps=steps, agents=[*sellers, buyers], **top)).run()
    log = model.interactions()
    groups = log[log.step == steps].provider.map({a.node: a.group for a in model.agents})
    return [(groups == f"s{n}").sum() / 10_000 for n in range(3)]


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ("random", [1 / 3] * 3),
        ("greedy", [0, 0, 1]),
        ("epsilon-greedy:epsilon=0.3", [0.1, 0.1, 0.8]),
        ("softmax:temperature=0.4", softmax(np.array(CHANCES) / 0.4)),
        ("softmax:temperature=1e-9", [0, 0, 1]),
        ("threshold:minimum=0.8", [0, 0, 1]),
        ("threshold:minimum=0.81,epsilon=0.3", [0.1] * 3),
        ("plugins.MostTrusted", [0, 0, 1]),
    ],
)
def test_choice_probabilities(policy, expected):
    assert_allclose(shares(policy, steps=1), expected, atol=0.015)


def test_ties_are_fair():
    assert_allclose(shares("greedy", chances=[0.7, 0.1, 0.7]), [0.5, 0, 0.5], atol=0.015)


def test_thompson_draws_from_the_posterior():
    # After one success, Beta(2, 1) beats two uniform draws with probability 1/2. After one
    # failure, Beta(1, 2) does so with probability 1/6.
    third = (1 / 2 + 1 / 4 + 5 / 12) / 3
    found = shares("thompson", "beta", steps=2, chances=[0, 1, 1])
    assert_allclose(found, [1 - 2 * third, third, third], atol=0.015)


def test_ucb_prefers_the_untried_until_it_is_sure():
    assert shares("ucb:exploration=20", "beta", steps=2, chances=[0, 0, 1])[2] < 0.36
    assert shares("ucb", "beta", steps=40, chances=[0, 0, 1])[2] == 1


def test_declining_has_its_own_utility_and_regret():
    sellers = {"behaviour": "fixed:success=0.6"}
    model = played(sellers, {"estimator": "beta", "policy": "threshold"}, decline_utility=0.55)
    [row] = sim.analyze(model).summary.itertuples()
    assert (row.participation, row.interactions) == (0, 0)
    assert (row.mean_utility, row.regret) == pytest.approx((0.55, 0.05))
    assert model.table("declines").provider.isna().all()


def test_a_policy_must_return_one_of_its_options():
    class Vague:
        def choose(self, options, rng):
            return 0

    with pytest.raises(sim.InputError, match=r"Vague.choose\(\) returned 0"):
        sim.TrustModel(market(None, {"policy": Vague})).step()


def test_a_fast_plug_in_may_give_infinite_scores_and_have_an_epsilon_of_its_own():
    class UntriedFirst(Policy):
        epsilon = None

        def pick(self, options):
            return best_of(options, np.where(options.evidence() == 2, np.inf, options.values()))

    log = played(None, {"policy": UntriedFirst}, steps=4).interactions()
    assert (log.groupby("observer").provider.nunique() == 4).all()
