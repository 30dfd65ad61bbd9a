"""Chains: their chemistry, their files, and how two of them correspond."""
