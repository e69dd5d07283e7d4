"""A model's review of one memory against the evidence."""
