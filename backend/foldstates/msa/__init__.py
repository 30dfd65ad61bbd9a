"""Alignments: reading them, fitting them to a chain, and drawing from them."""
