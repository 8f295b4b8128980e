"""Studies: agents and envs compared over many seeds."""
