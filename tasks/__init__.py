"""One thin Prefect task a step: caching, retries and a name that reads well in the UI."""
