"""The flows' steps as Prefect tasks: each gives plain code a name for the UI, and perhaps retries and a cache."""
