"""Tells a changed scenario or input, which leaves stored runs behind, from a newer release."""

import json
import sqlite3
import tomllib
from collections.abc import Iterator
from typing import Any

from agents_sim.sweeps.planning import Recipe
from agents_sim.values import format_value

_IS_LEFT_BEHIND = """
    recipes.fingerprint NOT IN (SELECT fingerprint FROM planned)
    AND EXISTS (SELECT * FROM runs WHERE recipe = recipes.recipe AND result IS NOT NULL)
"""


def restate_recipes(database: sqlite3.Connection) -> None:
    """Find the stored recipes that differ from planned ones only in how a release writes them."""
    query = f"SELECT recipe, toml, inputs FROM recipes WHERE {_IS_LEFT_BEHIND} ORDER BY recipe"
    for number, *stored in database.execute(query):
        recipe = Recipe(*stored).restated()
        database.execute(
            """UPDATE OR IGNORE recipes SET fingerprint = :new, toml = :toml
            WHERE recipe = :number AND :new IN (SELECT fingerprint FROM planned)""",
            {"new": recipe.fingerprint, "toml": recipe.toml, "number": number},
        )


def first_change(database: sqlite3.Connection, base: Recipe) -> str | None:
    """Values that were dropped from the design leave runs behind too, and are no change."""
    pair = database.execute(f"""
        SELECT recipes.toml, recipes.inputs, planned.toml, planned.inputs
        FROM cells JOIN recipes USING (recipe) LEFT JOIN planned USING (varied)
        WHERE {_IS_LEFT_BEHIND} ORDER BY planned.cell IS NULL LIMIT 1
    """).fetchone()
    if pair is None:
        return None
    if pair[2] is None:
        pair = (*database.execute("SELECT toml, inputs FROM sweep").fetchone(), *base[:2])
    return next(_differences(Recipe(*pair[:2]).restated(), Recipe(*pair[2:])), None)


def _differences(old: Recipe, new: Recipe) -> Iterator[str]:
    before, after = (dict(_flat(tomllib.loads(recipe.toml))) for recipe in (old, new))
    for key in before | after:
        if (was := before.get(key, "not given")) != (now := after.get(key, "not given")):
            yield f"{key} was {was:.60} and is now {now:.60}"
    before, after = json.loads(old.inputs), json.loads(new.inputs)
    for name in before | after:
        if before.get(name) != after.get(name):
            yield f"{name} has changed"


def _flat(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in table.items():
        if key == "agents" and not prefix:
            yield key, ", ".join(group["name"] for group in value)
            value = {group["name"]: group for group in value}
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield prefix + key, format_value(value)
