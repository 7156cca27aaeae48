"""Results to look at: the overlay, plots, the report and the live view."""
