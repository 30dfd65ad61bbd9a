"""The `foldstates` command."""
