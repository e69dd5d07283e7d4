"""Contradictions and duplicates between memories.

`reach` says which memories one agent reads together. `candidates` finds the few pairs of those that are worth a look,
from what `statements` and `rivals` read in them. `triage` chooses the pairs for the judge, `review` puts one to it, and
`asking` makes the questions.
"""
