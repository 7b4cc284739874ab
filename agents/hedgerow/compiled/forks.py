"""Telling whether this process is a fork, which has its parent's pools of threads but not their threads."""

from pathlib import Path

FORKED = 0x40  # among Linux's flags for a process: it is a fork that has started no program of its own


def is_fork() -> bool:
    """Only Linux says so, but it does even if hedgerow was first imported after the fork."""
    try:
        return bool(int(Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[6]) & FORKED)
    except OSError:
        return False
