"""Environments. Make them through Gymnasium, as in ``gym.make("rlsuite/Grid-v0")``."""
