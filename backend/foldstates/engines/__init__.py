"""Sources of samples. All that follows a sample is the same for each engine."""
