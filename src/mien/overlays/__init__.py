"""Results drawn on the photos and videos that they came from."""
