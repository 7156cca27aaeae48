"""The recipe of the bundled `large` model: a large colour network for each half of the face."""
