name: memtend
description: Finds the notes for AI agents that a change has made false.

inputs:
  paths:
    description: The folders or files to check, one on each line. By default, the whole repository.
    default: ""
  only-new:
    description: Whether a pull request is told only of what it broke. With false, it is told of all that is stale.
    default: "true"
  since:
    description: The branch, tag or commit to compare with. By default, the base of the pull request or merge group.
    default: ""
  working-directory:
    description: The folder that the repository is checked out in.
    default: "."

# Values reach the scripts only as variables. One that was pasted in, such as a branch's name, could run as a command.
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.12"
        update-environment: false

    - name: Install memtend
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        # With -I, Python imports nothing from the repository that is being checked.
        "${PYTHON:-python3}" -I -m venv "$RUNNER_TEMP/memtend"
        "$RUNNER_TEMP/memtend/bin/python" -I -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"

    - name: Fetch the history
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: |
        base="${GITHUB_BASE_REF:-}"
        refs=()
        [ -z "$base" ] || refs=("+refs/heads/$base:refs/remotes/origin/$base")
        if [ "$(git rev-parse --is-shallow-repository)" = true ]; then
          depth=--unshallow
        elif [ -n "$base" ] && ! git show-ref --quiet --verify "refs/remotes/origin/$base"; then
          depth=
        else
          exit 0
        fi
        GIT_TERMINAL_PROMPT=0 git fetch --quiet --no-recurse-submodules $depth origin "${refs[@]}" ||
          echo "::warning title=memtend::The history could not be fetched. Give actions/checkout 'fetch-depth: 0'."

    - name: Check the notes
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        PATHS: ${{ inputs.paths }}
        ONLY_NEW: ${{ inputs.only-new }}
        SINCE: ${{ inputs.since }}
        MERGE_GROUP_BASE: ${{ github.event.merge_group.base_sha }}
      run: |
        arguments=()
        base="${GITHUB_BASE_REF:+origin/$GITHUB_BASE_REF}"
        since="${SINCE:-${base:-$MERGE_GROUP_BASE}}"
        case "$ONLY_NEW" in
          true) [ -z "$since" ] || arguments+=("--since=$since") ;;
          false) ;;
          *) echo "::error title=memtend::only-new must be true or false."; exit 2 ;;
        esac
        arguments+=(--)
        while read -r path; do
          [ -z "$path" ] || arguments+=("$path")
        done <<< "$PATHS"

        memtend="$RUNNER_TEMP/memtend/bin/memtend"
        # The summary has the problems too, and the second run gives the annotations and the exit code.
        "$memtend" check --format markdown "${arguments[@]}" >> "$GITHUB_STEP_SUMMARY" 2> /dev/null || true
        "$memtend" check --format github "${arguments[@]}"
