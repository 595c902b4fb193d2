import numpy as np
import pytest
from numpy.testing import assert_allclose
from worlds import played

import agents_sim as sim

RANDOM = {"policy": "random"}


@pytest.mark.parametrize("clock", ["step", "interaction", "pair"])
@pytest.mark.parametrize(
    ("behaviour", "success"),
    [
        ("fixed:success=0.3", lambda step: 0.3),
        (
            "on-off:good_for=7,bad_for=3,together=true",
            lambda s: np.where((s - 1) % 10 < 7, 0.9, 0.1),
        ),
        ("exit-scam:after=20,good=1,bad=0", lambda step: step <= 20),
        ("drift:after=10,over=40", lambda step: np.interp(step, [10, 50], [0.9, 0.1])),
        ("plugins.Collapse:at=30", lambda step: step < 30),
    ],
)
def test_the_truth_follows_the_script(behaviour, success, clock):
    log = played({"behaviour": behaviour}, {"count": 100}, clock=clock).interactions()
    assert_allclose(log.truth_1, success(log.step))
    assert abs((log.outcome - log.truth_1).mean()) < 0.02
    assert_allclose(log.regret, 0, atol=1e-12)


@pytest.mark.parametrize(
    "behaviour", ["random", "plugins.Coin", "on-off", "exit-scam:after=0,spread=60"]
)
def test_members_differ(behaviour):
    snapshots = played({"behaviour": behaviour}, snapshots={"every": 1}).table("snapshots")
    paths = snapshots.groupby(["provider", "step"]).truth_1.first().unstack()
    assert len(paths.drop_duplicates()) >= 6


def test_victims_get_the_other_behaviour_and_regret_knows_it():
    victims = {"groups": "buyers", "share": 0.4, "behaviour": "fixed:success=0.1"}
    friends = [{"name": "friends", "count": 5, "estimator": "beta"}]
    sellers = {"behaviour": "fixed:success=0.9", "victims": victims}
    model = played(sellers, RANDOM | {"count": 300}, friends)
    log = model.interactions()
    pairs = log.groupby(["group", "observer", "provider"], observed=True).truth_1
    assert (pairs.nunique() == 1).all()
    assert (pairs.first()["friends"] == 0.9).all()
    assert (pairs.first()["buyers"] == 0.1).mean() == pytest.approx(0.4, abs=0.04)
    assert_allclose(log.regret, log.groupby("observer").truth_1.transform("max") - log.truth_1)
    assert_allclose(log.groupby("truth_1").outcome.mean(), [0.1, 0.9], atol=0.02)
    assert_allclose(sim.analyze(model).summary.floor, 0, atol=1e-12)


def test_a_script_has_no_floor():
    summary = sim.analyze(played({"behaviour": "drift"})).summary
    assert summary.floor.isna().all()
    assert summary.estimation_error.notna().all()
