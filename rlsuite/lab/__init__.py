"""Evaluating, watching, loading and comparing agents."""
