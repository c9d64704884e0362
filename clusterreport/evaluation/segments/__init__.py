"""Who is in each cluster and what it is worth: descriptions, rules and the value."""
