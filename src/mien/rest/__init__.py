"""Scores against each person's own face at rest: finding that rest, taking it off, and putting it back."""
