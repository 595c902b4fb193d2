"""The Mesa agents. Each is a view of its row in the model's arrays."""

import itertools
from collections.abc import Hashable, Iterator
from typing import TYPE_CHECKING, Any, ClassVar
from weakref import WeakKeyDictionary

import mesa

from agents_sim.arrays import Floats
from agents_sim.simulation.options import Option

if TYPE_CHECKING:
    from agents_sim.simulation.groups import Group
    from agents_sim.simulation.model import TrustModel


class _Counters(WeakKeyDictionary[Any, Iterator[int]]):
    def __getitem__(self, model: Any) -> Iterator[int]:
        return self.setdefault(model, itertools.count(1))


class Principal(mesa.Agent):  # type: ignore[misc]
    """An agent on one node. Subclass it to override `step` or `choose`, or to add attributes."""

    model: "TrustModel"
    declines: ClassVar[bool] = False
    """Whether `choose` may return None. If so, declining counts as an option in regret."""

    # Mesa 3.3 keeps its id counters in a dict that would keep every model alive for ever.
    _ids = _Counters()

    def __init__(self, model: "TrustModel", serial: int, group: int) -> None:
        self._serial, self._group_index = serial, group
        super().__init__(model)

    @property
    def serial(self) -> int:
        return self._serial

    @property
    def node(self) -> Hashable:
        """The agent's node in `model.graph`."""
        node: Hashable = self.model.first_world.network.id_of(self._serial)
        return node

    @property
    def pos(self) -> Hashable:
        return self.node

    @pos.setter
    def pos(self, node: Hashable) -> None:
        if node is not None or "model" not in vars(self):  # Mesa's constructor sets None.
            raise AttributeError("a principal cannot move. Set its group's place in the scenario.")

    @property
    def group(self) -> str:
        return self._group.name

    @property
    def behaviour(self) -> str | None:
        return self._group.text_of("behaviour")

    @property
    def estimator(self) -> str | None:
        return self._group.text_of("estimator")

    @property
    def policy(self) -> str | None:
        return self._group.text_of("policy")

    @property
    def reputation(self) -> str | None:
        return self._group.text_of("reputation")

    @property
    def reporting(self) -> str | None:
        return self._group.text_of("reporting")

    @property
    def state(self) -> int | None:
        """A provider's hidden state, for the researcher's eyes. None under the `pair` clock."""
        return self.model.providers.state_of(self._serial)

    @property
    def providers(self) -> list["Principal"]:
        """Those that this agent may use."""
        world = self.model.world
        nodes = world.ids(world.pairs[world.pairs_of_observer(self._serial), 1])
        return [agent for node in nodes if (agent := self.model.roster.get(node))]

    def trust(self, provider: "Principal | Hashable") -> Floats:
        """The distribution that this agent now expects of a provider, or of the one on a node."""
        return self.model.trust(self, provider)

    def history(self, provider: "Principal | Hashable") -> list[int]:
        """The outcomes that this agent has had from a provider, oldest first."""
        return self.model.history(self, provider)

    def step(self) -> None:
        """An override is called at the start of each step, before anyone chooses."""
        if not self.model.is_stepping:
            raise RuntimeError("principals act together, in phases. Call model.step() instead.")

    def choose(self, options: list[Option], suggested: Option | None) -> Option | None:
        """An override has the last word on the choice that the group's policy has `suggested`."""
        return suggested

    def remove(self) -> None:
        """Leave the network. Called from `choose`, it takes effect at the next step."""
        self.model.roster.remove(self)
        super().remove()

    @property
    def _group(self) -> "Group":
        return self.model.scenario.agents[self._group_index]

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.node!r} of {self.group}>"
