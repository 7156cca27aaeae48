"""Local experts, confidence, fusion, action-unit heads and the model file."""
