"""The pipeline, from a job to a run folder."""
