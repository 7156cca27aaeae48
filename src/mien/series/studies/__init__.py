"""A study: its tables, who is who in them, each participant's rest, and the trials."""
