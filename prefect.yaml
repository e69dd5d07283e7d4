# For a work pool. Set MEMTEND_GARDEN_PATH to an absolute path, then: prefect deploy --all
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
