"""Run a command, and measure its time and the peak memory of all its processes together."""

import subprocess
import time

import psutil


def measure(command, **options):
    """Returns seconds and gigabytes. Output is discarded unless `stdout` says where it goes."""
    options.setdefault("stdout", subprocess.DEVNULL)
    start, peak = time.perf_counter(), 0
    process = subprocess.Popen([str(word) for word in command], **options)
    while True:
        try:
            parent = psutil.Process(process.pid)
            family = [parent, *parent.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        except psutil.Error:
            pass  # a process ended between the two calls
        try:
            status = process.wait(timeout=0.02)
            break
        except subprocess.TimeoutExpired:
            continue
    if status:
        raise subprocess.CalledProcessError(status, command)
    return time.perf_counter() - start, peak / 1e9
