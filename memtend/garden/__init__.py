"""The garden: which findings become questions, and what an answer does.

A flagged memory goes through `triage`, perhaps a model's `review`, and `proposals`. A person's reply is recorded by
`answers`, carried out by `apply` through the `journal`, and reversed by `undo`. The `ledger` keeps all of it.
"""
