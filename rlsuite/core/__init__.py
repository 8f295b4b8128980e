"""Contracts, loops and adapters that every environment and agent stands on."""
