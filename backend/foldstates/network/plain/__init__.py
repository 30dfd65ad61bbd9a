"""The Evoformer's layers in plain XLA: the reference, and the path for CPUs and old cards."""

from .layers import PlainLayers

__all__ = ["PlainLayers"]
