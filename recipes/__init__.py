"""How the bundled models are made. docs/rebuilding.md is the guide."""
