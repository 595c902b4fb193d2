"""The scenario, and the Mesa model that plays it."""
