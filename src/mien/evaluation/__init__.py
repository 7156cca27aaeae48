"""Figures of merit for a model or a method, and the papers' experiments."""
