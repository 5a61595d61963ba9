"""Ways to keep a model in the user's language."""
