"""How wrong trust was, and how well things went."""
