"""The part of a scenario that describes one group of principals."""

from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, Self

import pydantic
from pydantic import BeforeValidator, Field, PlainValidator

from agents_sim.errors import InputError, unknown
from agents_sim.estimators import ESTIMATORS
from agents_sim.simulation import consistency
from agents_sim.simulation.behaviours import BEHAVIOURS
from agents_sim.simulation.policies import POLICIES
from agents_sim.simulation.reputation import SCHEMES
from agents_sim.simulation.reputation.reporting import REPORTING
from agents_sim.specs import Catalogue, Count, NonNegative, Probability, Spec
from agents_sim.values import normal_key

Utility = Annotated[float, Field(ge=-1e12, le=1e12)]
Name = Annotated[str, Field(min_length=1, max_length=200, coerce_numbers_to_str=True)]
Names = Annotated[
    tuple[Name, ...], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)
]
CATALOGUES = {
    "behaviour": BEHAVIOURS,
    "estimator": ESTIMATORS,
    "policy": POLICIES,
    "reputation": SCHEMES,
    "reporting": REPORTING,
}
DEFAULTS = {"policy": "epsilon-greedy", "reporting": "honest"}
_PLACES = ("random", "highest-degree", "lowest-degree")


@cache
def _default(part: str) -> Spec:
    return CATALOGUES[part].spec(DEFAULTS[part])


def _spec_or_none(catalogue: Catalogue) -> PlainValidator:
    def check(given: object) -> Spec | None:
        absent = isinstance(given, str | None) and normal_key(given) == "none"
        return None if absent else catalogue.spec(given)

    return PlainValidator(check)


def _as_place(given: Any) -> Any:
    if isinstance(given, list | tuple | range | set):
        return list(given)
    if isinstance(given, Mapping):
        return dict(given)
    if (name := normal_key(given).replace("_", "-")) not in _PLACES:
        raise InputError(
            f"{unknown('place', given, _PLACES)} A list of nodes, or a table of node attributes, "
            "will also do."
        )
    return name


class Section(pydantic.BaseModel):
    """A table of a scenario."""

    model_config = pydantic.ConfigDict(
        frozen=True, allow_inf_nan=False, defer_build=True, validate_default=True
    )

    @pydantic.model_validator(mode="before")
    @classmethod
    def _know_each_key(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        for key in given:
            if normal_key(key) not in cls.model_fields:
                raise InputError(unknown("key", key, cls.model_fields))
        section = {normal_key(key): value for key, value in given.items()}
        if len(section) < len(given):
            raise InputError("gives one key twice, in different spellings. Keep one.")
        return section


class Witnesses(Section):
    """Whom an observer asks about each provider, how often, and at what price."""

    reach: Count | None = None
    """Hops from observer to observer. By default, anyone who uses the provider can be asked."""
    most: Count = 10
    every: Count = 1
    cost: NonNegative = 0.0


class Victims(Section):
    """The observers that a provider treats differently: a `share` of those in `groups`."""

    behaviour: Annotated[Spec, PlainValidator(BEHAVIOURS.spec)]
    groups: Names | None = None
    share: Probability = 1.0


class Group(Section):
    """Like principals. With a `behaviour` they serve, and with an `estimator` they observe."""

    name: Name
    count: Annotated[int, Field(ge=0)] | None = None
    share: Probability | None = None
    place: Annotated[str | list[Any] | dict[str, Any], PlainValidator(_as_place)] = "random"

    behaviour: Annotated[Spec | None, _spec_or_none(BEHAVIOURS)] = None
    victims: Victims | None = None
    capacity: Count | None = None

    estimator: Annotated[Spec | None, _spec_or_none(ESTIMATORS)] = None
    policy: Annotated[Spec | None, _spec_or_none(POLICIES)] = None
    reputation: Annotated[Spec | None, _spec_or_none(SCHEMES)] = None
    witnesses: Witnesses = Field(default={})  # type: ignore[assignment]
    reporting: Annotated[Spec | None, _spec_or_none(REPORTING)] = None
    switch_below: Utility | None = None

    arrives: Count = 1
    joins: Annotated[float, Field(ge=0, le=1e6)] = 0.0
    leaves: Probability = 0.0
    whitewash_every: Count | None = None

    @property
    def names_nodes(self) -> bool:
        return not isinstance(self.place, str)

    @property
    def count_at_start(self) -> int | None:
        return self.count if self.arrives == 1 else 0

    @property
    def behaviours(self) -> list[Spec]:
        """The usual one, and then that towards victims."""
        return [part.behaviour for part in (self, self.victims) if part and part.behaviour]

    @property
    def policy_in_use(self) -> Spec:
        return self.policy or _default("policy")

    @property
    def reporting_in_use(self) -> Spec:
        return self.reporting or _default("reporting")

    @property
    def parts(self) -> dict[str, Spec | None]:
        """The pluggable parts that it has, or could have in its role, with defaults filled in."""
        parts: dict[str, Spec | None] = {"behaviour": self.behaviour} if self.behaviour else {}
        if self.estimator:
            parts |= {"estimator": self.estimator, "policy": self.policy_in_use}
            parts |= {"reputation": self.reputation, "reporting": self.reporting_in_use}
        return parts

    def text_of(self, part: str) -> str | None:
        return str(spec) if (spec := self.parts.get(part)) else None

    def in_context(self, **context: object) -> Self:
        """A copy whose behaviours and estimator will be built with these attributes."""
        changed: dict[str, Any] = {
            part: spec.in_context(context)
            for part in ("behaviour", "estimator")
            if (spec := getattr(self, part))
        }
        if self.victims:
            behaviour = self.victims.behaviour.in_context(context)
            changed["victims"] = self.victims.model_copy(update={"behaviour": behaviour})
        return self.model_copy(update=changed)

    @pydantic.model_validator(mode="after")
    def _is_consistent(self) -> Self:
        consistency.check_group(self)
        return self
