import time

TIMEOUT_SECONDS = 60


def wait_until(condition, what="the condition", *, timeout=TIMEOUT_SECONDS):
    """Poll `condition` and return its first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {timeout:g} s for {what}")
        time.sleep(0.05)
    return value
