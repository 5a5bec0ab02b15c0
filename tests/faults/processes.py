import contextlib

import psutil


def living(rehearsal, *names):
    """The home's processes whose names begin so. Safe to ask while they come and go."""
    found = []
    for process in rehearsal.home.processes():
        with contextlib.suppress(psutil.NoSuchProcess):
            if process.name().startswith(names):
                found.append(process)
    return found
