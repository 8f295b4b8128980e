"""Controllers of the smart home, and the best that any controller could do."""
