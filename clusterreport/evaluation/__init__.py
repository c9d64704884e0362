"""What `evaluate` does: score each clustering, diagnose it, and say which to ship."""
