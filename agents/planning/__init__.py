"""Planners, which compute a policy from a finite model."""
