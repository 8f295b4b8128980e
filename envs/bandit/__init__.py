"""Bandits: plain, drifting and contextual."""
