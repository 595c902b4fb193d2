"""The figures of a summary. Each is one of a tally's sums, divided by another."""

OF_CHOICES = {
    "success_rate": ("successes", "interactions"),
    "mean_utility": ("utility", "decisions"),
    "regret": ("regret", "decisions"),
    "participation": ("interactions", "decisions"),
    "opinions": ("opinions", "decisions"),
}
OF_PREDICTIONS = {
    "estimation_error": ("error", "interactions"),
    "floor": ("floor", "interactions"),
    "excess": ("excess", "interactions"),
    "estimation_error_all": ("error_all", "snapshots"),
    "floor_all": ("floor_all", "snapshots"),
    "log_loss": ("log_loss", "interactions"),
    "brier": ("brier", "interactions"),
    "rank_correlation": ("rank_correlation", "rankings"),
    "time_to_notice": ("unnoticed", "falls"),
}
METRICS = OF_CHOICES | OF_PREDICTIONS
