"""Cfold and AlphaFold2's template-free network, in JAX and Haiku."""
