"""Meshes, heat maps and timelines from bare arrays."""
