"""How a figure is written, in pages and in the terminal."""

import math


def number(value: float, places: int = 3) -> str:
    if math.isnan(value):
        return "–"
    return "∞" if value == math.inf else f"{value:z,.{places}f}"
