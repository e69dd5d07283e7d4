"""The rules of the loop: which findings become questions, and what an answer does."""
