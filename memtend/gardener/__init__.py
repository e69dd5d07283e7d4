"""What it takes to stand in for memory-gardener: its settings, its reports and its state."""
