"""What `compare` does: match the clusters of two exports, and say what changed."""
