"""The recipe of the bundled `default` model. `python -m recipes.default --help` lists its steps."""
