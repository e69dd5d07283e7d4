"""`memtend check`: the checks with no state, their baseline, and their output for other tools."""
