# For a work pool whose workers have memtend installed: prefect deploy --all
# Set MEMTEND_GARDEN_PATH and MEMTEND_AUDIT_MATRIX first, to absolute paths on the workers.
name: memtend
pull: []  # the worker runs the installed package
deployments:
  - name: nightly
    entrypoint: memtend.flows.garden.garden
    parameters:
      paths: ["{{ $MEMTEND_GARDEN_PATH }}"]
    work_pool: {name: memtend}
    concurrency_limit: {limit: 1, collision_strategy: CANCEL_NEW}
    schedules: [{cron: "0 3 * * *", timezone: UTC}]
  - name: sweep
    entrypoint: memtend.flows.audit.audit
    parameters:
      matrix: "{{ $MEMTEND_AUDIT_MATRIX }}"
    work_pool: {name: memtend}
    concurrency_limit: {limit: 1, collision_strategy: CANCEL_NEW}
