"""`mien app`: a page on which a whole study is done. It edits the study's tables, and runs the commands."""
