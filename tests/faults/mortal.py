"""`changeover`, except that it is killed just before one step of its first switch.

python mortal.py WORD COUNT ARGS...: at the COUNTth step whose description holds WORD.
"""

import os
import signal
import sys

from changeover.__main__ import main

STEPS = ("os.rename", "os.remove", "os.kill", "subprocess.Popen", "shutil.rmtree")


def kill_at(word, count):
    is_switching = False

    def on_event(event, args):
        nonlocal count, is_switching
        if event not in STEPS or count == 0:
            return
        step = f"{event} {args}"
        is_switching = is_switching or "handoff-prompt.md" in step
        if is_switching and word in step:
            count -= 1
            if count == 0:
                os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(on_event)


if __name__ == "__main__":
    kill_at(sys.argv.pop(1), int(sys.argv.pop(1)))
    main()
