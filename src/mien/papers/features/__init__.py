"""Integral channels, the three templates, point descriptors and local binary patterns."""
