"""Policy search: optimisers that need only the returns of whole episodes."""
