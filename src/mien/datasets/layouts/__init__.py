"""The databases' own layouts, each read into one table."""
