"""The two papers' experiments, rerun on any labelled faces."""
