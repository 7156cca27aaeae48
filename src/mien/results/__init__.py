"""What the analysis gives, and the schema that describes it."""
