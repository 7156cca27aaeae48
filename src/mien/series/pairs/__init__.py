"""Two people together: their recordings on one clock, their synchrony, and their conversation."""
