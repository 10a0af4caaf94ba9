"""Run each script from the repository's root, as `python -m benchmarks.FOLDER.SCRIPT`."""
