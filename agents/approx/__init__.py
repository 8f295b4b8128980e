"""Agents whose values or policies are approximated, and the parts that they share."""
