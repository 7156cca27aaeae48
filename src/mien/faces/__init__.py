"""Detecting faces, cutting their crops, and keeping each id with its person."""
