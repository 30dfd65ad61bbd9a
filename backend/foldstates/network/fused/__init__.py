"""The Evoformer's layers on fused GPU kernels, and the means to trust them on an unknown card."""
