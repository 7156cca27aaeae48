"""What is made from tables over time: smoothing, baselines, events and summaries."""
