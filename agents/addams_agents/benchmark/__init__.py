"""`addams benchmark`: the standard experiment. Start reading at `running`."""
