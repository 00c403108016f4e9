"""What the passes can learn from IR without changing it."""
