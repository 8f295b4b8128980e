"""Load forecasters."""
