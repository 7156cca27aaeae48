"""The same faces, covered: `covers` paints, and `refit` finds the landmarks again."""
