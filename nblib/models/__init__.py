"""Loading, running, editing and tuning models."""
