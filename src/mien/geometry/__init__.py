"""Landmark groups, similarity transforms, the triangle mesh and its regions."""
