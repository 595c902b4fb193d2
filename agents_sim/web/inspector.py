"""One observer and one provider, and what several estimators make of their history."""

from collections import deque
from collections.abc import Sequence

import numpy as np
import pandas as pd

from agents_sim.analysis.traces import Trace
from agents_sim.arrays import Indices, Outcomes
from agents_sim.estimators import ESTIMATORS, estimator
from agents_sim.estimators.hmm import FittedHMM
from agents_sim.estimators.oracle import Oracle
from agents_sim.estimators.tracker import Tracker
from agents_sim.markov.hmm import HMM
from agents_sim.simulation.model import TrustModel
from agents_sim.specs import Spec
from agents_sim.web.diary import NO_VISIT, WINDOW, Diary, Moment

OWN = "its own trust"


class Inspector:
    """Follows row `row` of `World.pairs`, from the start of their history."""

    def __init__(self, model: TrustModel, row: int, compared: Sequence[Spec], diary: Diary) -> None:
        known = {name: int(v[0]) for name, v in model.world.describe(slice(row, row + 1)).items()}
        self.pair, self._before = known["pair"], known["since"] - 1
        self.observer, self.provider = known["observer_serial"], known["provider_serial"]
        self.group = model.scenario.agents[known["group_index"]]
        self.provider_group = model.scenario.agents[known["provider_group_index"]]
        self._model, self._observers = model, model.observers[known["group_index"]]
        self._is_victim = bool(model.world.victims[row])
        is_markovian = known["model"] >= 0
        self.true_hmm = (
            HMM.from_packed(model.world.models[known["model"]]) if is_markovian else None
        )

        self._trackers = {
            str(spec): self._tracker(spec)
            for spec in compared
            if is_markovian or spec.source is not Oracle
        }
        self._compared = list(self._trackers)
        if not any(isinstance(t.estimator, FittedHMM) for t in self._trackers.values()):
            self._trackers["hmm"] = self._tracker(ESTIMATORS.spec("hmm"))
        self._rows: deque[list[float]] = deque(maxlen=WINDOW)
        self._trust, self.meetings = np.nan, 0
        self._learn(*diary.before_the_window(self.pair))
        for moment in diary.moments:
            self.follow(moment)

    def follow(self, moment: Moment) -> None:
        for at in np.flatnonzero(moment.pairs == self.pair):
            track, step = np.zeros(1, np.int32), moment.step - self._before
            guesses = [self._trackers[name].forecast(track, step)[0, -1] for name in self._compared]
            met = moment.outcomes[at] != NO_VISIT
            outcome = moment.outcomes[at] if met else np.nan
            self._rows.append([moment.step, outcome, moment.truth[at], *guesses, self._trust])
            self._trust = moment.trust[at]
            if met:
                self._learn(moment.outcomes[[at]], np.array([moment.step], np.int32))

    def trace(self) -> Trace:
        """Each prediction was made before its step's outcome."""
        names = ["outcome", "truth", *self._compared, OWN]
        values = np.reshape(self._rows, (-1, 1 + len(names)))
        steps = pd.DataFrame(values[:, 1:], values[:, 0].astype(int), names)
        is_shown = str(self.group.estimator) in self._compared and not self.group.reputation
        only_ranks = self._observers.informed and self._observers.informed.scheme.only_ranks
        id_of = self._model.world.network.id_of
        steps = steps.drop(columns=OWN) if is_shown or only_ranks else steps
        return Trace(id_of(self.observer), id_of(self.provider), self.group.name, steps)

    @property
    def learns_an_hmm(self) -> bool:
        return isinstance(self._observers.estimator, FittedHMM)

    @property
    def learned_hmm(self) -> HMM:
        """The observer's own. If it keeps none, what it would have learned."""
        if isinstance(own := self._observers.estimator, FittedHMM):
            row = self._model.world.pair_between(self.observer, self.provider)
            return own.model(row - self._observers.pairs.start)
        fitted = (tracker.estimator for tracker in self._trackers.values())
        return next(each for each in fitted if isinstance(each, FittedHMM)).model(0)

    @property
    def state(self) -> int | None:
        """That of `true_hmm`, where it is the one that the provider shows to all."""
        return None if self._is_victim else self._model.providers.state_of(self.provider)

    def _tracker(self, spec: Spec) -> Tracker:
        scenario = self._model.scenario
        built = estimator(spec.in_context({"events": scenario.structure}), scenario.outcomes)
        if self.true_hmm and isinstance(built, Oracle):
            built.know(self.true_hmm.packed[None])
        return Tracker(built, np.zeros(1, np.int32), scenario.clock)

    def _learn(self, outcomes: Outcomes, steps: Indices) -> None:
        self.meetings += len(steps)
        for tracker in self._trackers.values() if len(steps) else ():
            tracker.observe(np.zeros(len(steps), np.int32), outcomes, steps - self._before)
