"""Bandit policies, for environments and for live systems."""
