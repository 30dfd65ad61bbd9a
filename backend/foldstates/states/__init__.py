"""From samples to states, and from states to scores."""
