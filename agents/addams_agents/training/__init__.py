"""Training with sb3-contrib's MaskablePPO. Only `config` and `run` import without torch."""
