"""Making models from labelled faces."""
