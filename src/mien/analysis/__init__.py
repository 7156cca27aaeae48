"""The pipeline from pictures to the table, and what is made from the table: events, exports and batches."""
