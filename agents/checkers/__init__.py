"""Checkers players that learn."""
