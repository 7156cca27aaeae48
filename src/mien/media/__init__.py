"""Files and cameras to upright, timed frames, and frames to files."""
