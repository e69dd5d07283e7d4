- id: memtend
  name: memtend
  description: Stops a commit that makes an agent's memory false.
  entry: memtend check --hook
  language: python
  # The commit that breaks a memory seldom touches the memory's file, and may only delete files.
  always_run: true
  pass_filenames: false
  stages: [pre-commit, pre-merge-commit, manual]
  minimum_pre_commit_version: "3.2.0"
