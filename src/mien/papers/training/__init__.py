"""Training the papers' stages."""
