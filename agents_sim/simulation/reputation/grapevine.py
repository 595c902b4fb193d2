"""The phase of a step in which witnesses are asked."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from agents_sim.arrays import Indices
from agents_sim.errors import InputError
from agents_sim.estimators.rearranging import carried
from agents_sim.simulation.luck import Luck, Purpose
from agents_sim.simulation.records import Log
from agents_sim.simulation.reputation.audit import audit
from agents_sim.simulation.reputation.base import Opinions
from agents_sim.simulation.reputation.circles import Asker, Rings
from agents_sim.simulation.reputation.experience import Experience
from agents_sim.simulation.reputation.reporting import Question, as_reporting
from agents_sim.simulation.scenario import Scenario
from agents_sim.simulation.world import World

if TYPE_CHECKING:
    from agents_sim.simulation.observers import Observers
    from agents_sim.simulation.providers import Providers


class Grapevine:
    def __init__(
        self, scenario: Scenario, world: World, observers: Mapping[int, "Observers"], luck: Luck
    ) -> None:
        self._groups, self._observers, self._luck = scenario.agents, observers, luck
        self._voices = {
            i: as_reporting(self._groups[i].reporting_in_use.build()) for i in observers
        }
        self._allies = {
            index: scenario.named(getattr(voice, "allies", None) or self._groups[index].name)
            for index, voice in self._voices.items()
        }
        self._identities = np.zeros(len(self._groups), np.int32)
        self._identities[list(self._voices)] = [1 + v.sybils for v in self._voices.values()]
        self._informed = {i: group.informed for i, group in observers.items() if group.informed}
        self._askers = {
            index: Asker(index, self._groups[index].witnesses, scenario.outcomes)
            for index in self._informed
        }
        nothing = np.empty((0, scenario.outcomes))
        self._heard = dict.fromkeys(
            self._informed, Opinions(nothing, nothing, np.empty(0, np.int32))
        )
        self.follow(world, np.full(len(world.pairs), -1, np.int32), step=1)
        for index, informed in self._informed.items():
            circle, group = informed.scheme.circle, self._groups[index]
            if group.witnesses.reach and len(circle.offsets) > 1 and not len(circle.pairs):
                raise InputError(
                    f"agents.{group.name}.witnesses.reach: no witness is within reach, since a "
                    "question passes only from observer to observer. Leave reach out, or raise it."
                )

    def follow(self, world: World, sources: Indices, step: int) -> None:
        """Take on a changed world, given the old row of each pair."""
        self._world, rings = world, Rings(world, self._identities, self._luck)
        self._times_asked = {}
        for index, informed in self._informed.items():
            circle = self._askers[index].circle(rings, sources)
            self._times_asked[index] = np.bincount(circle.pairs, minlength=len(world.pairs))
            trust, counts, dates = self._heard[index]
            self._heard[index] = Opinions(
                carried(trust, sources, 1 / trust.shape[1]),
                carried(counts, sources),
                carried(dates, sources),
            )
            informed.scheme.join(circle)
            informed.hear(self._heard[index], step)

    def consult(self, step: int, log: Log) -> None:
        for informed in self._informed.values():
            informed.begin_step()
        due = [i for i in self._informed if (step - 1) % self._groups[i].witnesses.every == 0]
        if not due:
            return
        parts = [self._reports(index, step) for index in self._voices]
        columns = zip(*parts, strict=True)
        reports = Opinions(*(np.ascontiguousarray(np.concatenate(column)) for column in columns))
        for index in due:
            self._heard[index] = reports
            self._informed[index].hear(reports, step)
        given = reports.dates > 0
        opinions = [self._times_asked[index] @ given for index in due]
        log.consultations.append(step, {"group_index": due, "opinions": opinions})

    def audit(self, step: int, providers: "Providers", log: Log) -> None:
        liars = [index for index, voice in self._voices.items() if voice.attacks(step)]
        for index in self._informed if liars else ():
            group = self._observers[index]
            if len(group.options):
                worth = providers.worth[providers.chain_of_pair[group.pairs]]
                found = audit(
                    self._informed[index], group.options, self._heard[index], liars, worth
                )
                log.audits.append(step, {"liars_index": liars, "group_index": index} | found)

    def _reports(self, index: int, step: int) -> Opinions:
        group, voice = self._observers[index], self._voices[index]
        assert isinstance(group.tracker, Experience)
        honest = group.tracker.opinions(step)
        if not voice.attacks(step):
            return honest
        about_allies = self._allies[index][self._world.group_of_node[group.options.providers]]
        rng = self._luck.generator(Purpose.LIE, index, step)
        return voice.distort(honest, Question(step, about_allies, rng))
