"""Finding faces, fitting and following their landmarks, head pose, and the aligned face."""
