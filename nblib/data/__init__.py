"""Prompts, evaluation sets and users' files."""
