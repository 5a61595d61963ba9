"""Where in a reply, and where in the model, confusion arises."""
