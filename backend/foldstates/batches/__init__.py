"""Many proteins at once: running them, ranking them, and evaluating them against references."""
