"""The results table and its record: built, written, read back and exported."""
