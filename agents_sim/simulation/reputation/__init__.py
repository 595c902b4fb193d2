"""Reputation: observers ask witnesses, and a scheme joins what they hear to what they saw."""

from agents_sim.simulation.reputation.adaptive import Adaptive
from agents_sim.simulation.reputation.base import Scheme
from agents_sim.simulation.reputation.eigentrust import EigenTrust
from agents_sim.simulation.reputation.oracle import Oracle
from agents_sim.simulation.reputation.plain import Plain
from agents_sim.simulation.reputation.pooled import Pooled
from agents_sim.simulation.reputation.travos import Travos
from agents_sim.simulation.reputation.whitby import Whitby
from agents_sim.specs import Catalogue

SCHEMES = Catalogue(
    "reputation",
    {
        "adaptive": Adaptive,
        "pooled": Pooled,
        "whitby": Whitby,
        "travos": Travos,
        "eigentrust": EigenTrust,
        "oracle": Oracle,
    },
    methods=("combine",),
)


def as_scheme(built: object) -> Scheme:
    return built if isinstance(built, Scheme) else Plain(built)
