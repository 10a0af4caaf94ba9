"""One algorithm a file. Each has `run(job, tell) -> Chain`, and runs in a worker process."""
