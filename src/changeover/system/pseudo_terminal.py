"""Lends the user's terminal to an agent through a pseudo-terminal, on Linux and macOS.

Every byte is passed on unchanged, both ways. Standing in between lets us see that a prompt is half typed,
and keep the keys that are typed while one agent gives way to the next. No key is ever stored.
"""

import contextlib
import os
import re
import select
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from changeover.system.files import write_atomically
from changeover.system.keys import PASTE_END, PASTE_START, Draft, Key, KeyReader, Sent, Typing
from changeover.system.processes import SESSION_VARIABLE

assert sys.platform != "win32"

import fcntl  # noqa: E402
import termios  # noqa: E402
import tty  # noqa: E402

import psutil  # noqa: E402

# Read now, because an upgrade may replace the package while the run goes on.
_LEADER_SOURCE = Path(__file__).with_name("session_leader.py").read_bytes()
_BLOCK_BYTES = 64 << 10
_OUTPUT_BYTES_KEPT = 4000
_MODE_CHANGE = re.compile(rb"\x1b\[\?(2004|1049)([hl])")
_TITLE = re.compile(rb"\x1b\][02];([^\x07\x1b]*)(?:\x07|\x1b\\)")
_BRACKETED_PASTE, _ALTERNATE_SCREEN = b"2004", b"1049"
# With no word from its hooks, an agent is taken to be listening this long after its start.
_STARTING_SECONDS = 5.0
# Agents take an Enter that follows a paste at once for a line break in it.
_AFTER_PASTE_SECONDS = 0.3


class PseudoTerminal:
    has_session_leader = True

    def __init__(self) -> None:
        self._users_modes = termios.tcgetattr(0)
        self._reader, self._draft = KeyReader(), Draft()
        self._keys_lock = threading.RLock()
        self._holding_since: float | None = None
        """While this is set, text waits in the draft instead of going to the agent."""
        self._master: int | None = None
        self._threads: list[threading.Thread] = []
        self._modes: dict[bytes, bool] = {}
        self.last_output = b""
        """The end of what the agent has shown. If it fails, that has its error."""
        self.title = ""
        """The title that the agent last gave the window."""
        signal.signal(signal.SIGWINCH, lambda *_: self._copy_size())

    @property
    def hides_earlier_lines(self) -> bool:
        return self._modes.get(_ALTERNATE_SCREEN, False)

    def start(
        self, argv: Sequence[str], folder: str, env: Mapping[str, str], *, piped: bool, files_folder: str
    ) -> subprocess.Popen[bytes]:
        leader = os.path.join(files_folder, "session_leader.py")
        write_atomically(leader, _LEADER_SOURCE)
        self._master, slave = os.openpty()
        try:
            termios.tcsetattr(slave, termios.TCSANOW, self._users_modes)
            self._copy_size()
            process = subprocess.Popen(
                [sys.executable, "-I", "-S", leader, SESSION_VARIABLE, *argv],
                cwd=folder,
                env=env,
                stdin=subprocess.PIPE if piped else slave,
                stdout=slave,
                stderr=slave if os.isatty(2) else None,
                start_new_session=True,
            )
        except BaseException:
            self.take_back()
            raise
        finally:
            os.close(slave)
        self._modes, self.last_output, self.title = {}, b"", ""
        if self._holding_since is not None:
            self._holding_since = time.time()
        self._start_relaying(self._master)
        return process

    def take_back(self) -> None:
        """Show the agent's last output, and put the terminal's modes back."""
        self._stop_relaying()
        if self._master is not None:
            master, self._master = self._master, None
            os.close(master)

    def follow_suspension(self, leader: int) -> None:
        """If the agent has been suspended, stop too, so that the user's shell has the terminal until `fg`."""
        if self._master is None or not _is_suspended(leader):
            return
        self._stop_relaying()
        os.killpg(0, signal.SIGTSTP)
        self._start_relaying(self._master)
        self._copy_size()
        os.kill(leader, signal.SIGCONT)

    def drop_input(self) -> None:
        with contextlib.suppress(termios.error, OSError):  # the terminal may have been closed
            if _is_in_foreground():
                termios.tcflush(0, termios.TCIFLUSH)

    def typing(self) -> Typing:
        with self._keys_lock:
            return Typing(self._draft.last_key_at, self._draft.is_open(time.time()), self._draft.sent)

    def set_queue_key(self, key: str | None) -> None:
        self._draft.queue_key = key

    def take_draft(self) -> str:
        with self._keys_lock:
            text = self._draft.text.strip() if self._draft.is_open(time.time()) else ""
            self._draft.clear()
            return text

    def hold_keys(self) -> None:
        """The agent is about to end. What is typed from now on joins the draft, for the next agent."""
        with self._keys_lock:
            if self._holding_since is None:
                self._draft.sent = None
            self._holding_since = time.time()

    def release_keys(self, *, is_listening: bool) -> None:
        """Paste the held keys into the agent once it is ready. `is_listening` says that it is at work."""
        if self._holding_since is None:
            return
        is_listening = is_listening and self._modes.get(_BRACKETED_PASTE, False)
        if not is_listening and 0 <= time.time() - self._holding_since < _STARTING_SECONDS:
            return
        with self._keys_lock:
            self._holding_since = None
            if sent := self._draft.sent:
                # Date it by its delivery, so that it is carried again if this agent has just been refused.
                self._draft.sent = Sent(sent.text, time.time(), sent.is_exact)
                self._paste(sent.text)
                # Where the agent may be showing a dialog, Enter would answer that.
                if is_listening and sent.is_exact:
                    time.sleep(_AFTER_PASTE_SECONDS)
                    self._to_agent(b"\r")
            if self._draft.is_open(time.time()) and len(self._draft.text) > 1:
                self._paste(self._draft.text)
            else:
                self._draft.clear()  # a stray `y` would answer the new agent's first question

    def _paste(self, text: str) -> None:
        text = text.replace("\x1b", "")
        is_bracketed = self._modes.get(_BRACKETED_PASTE)
        self._to_agent((PASTE_START + text + PASTE_END if is_bracketed else text.replace("\n", " ")).encode())

    def _start_relaying(self, master: int) -> None:
        with contextlib.suppress(termios.error):
            tty.setraw(0, termios.TCSANOW)
        self._stop_signal = os.pipe()
        # Two threads, so that an agent that is busy writing cannot block the keys that it has yet to read.
        self._threads = [
            threading.Thread(target=self._relay_output, args=(master, self._stop_signal[0]), daemon=True),
            threading.Thread(target=self._relay_input, args=(self._stop_signal[0],), daemon=True),
        ]
        for thread in self._threads:
            thread.start()

    def _stop_relaying(self) -> None:
        if not self._threads:
            return
        os.write(self._stop_signal[1], b".")
        for thread in self._threads:
            thread.join(timeout=1)
        self._threads = []
        for descriptor in self._stop_signal:
            os.close(descriptor)
        with contextlib.suppress(termios.error, OSError):
            if _is_in_foreground():
                termios.tcsetattr(0, termios.TCSADRAIN, self._users_modes)

    def _relay_output(self, master: int, stop: int) -> None:
        with contextlib.suppress(OSError):  # which is how Linux says that the agent's side has closed
            while master in select.select([master, stop], [], [])[0] and (
                data := os.read(master, _BLOCK_BYTES)
            ):
                for mode, state in _MODE_CHANGE.findall(data):
                    self._modes[mode] = state == b"h"
                for title in _TITLE.findall(data):
                    self.title = title.decode("utf-8", "replace")
                self.last_output = (self.last_output + data)[-_OUTPUT_BYTES_KEPT:]
                _write_all(1, data)

    def _relay_input(self, stop: int) -> None:
        with contextlib.suppress(OSError):
            while stop not in select.select([0, stop], [], [])[0] and (data := os.read(0, _BLOCK_BYTES)):
                with self._keys_lock:
                    passed = [key.raw for key in self._reader.keys_in(data) if not self._is_held(key)]
                    if self._holding_since is not None:
                        data = b"".join(passed)
                self._to_agent(data)

    def _is_held(self, key: Key) -> bool:
        """Add `key` to the draft. If that is empty, arrows and Enter go to the agent, for its dialogs."""
        is_held = key.kind == "text" or (key.kind == "control" and bool(self._draft.text))
        earlier = self._draft.sent
        self._draft.press(key, time.time())
        if self._holding_since is not None and earlier and (sent := self._draft.sent) and sent is not earlier:
            self._draft.sent = earlier.followed_by(sent)
        return is_held

    def _to_agent(self, data: bytes) -> None:
        if self._master is not None:
            _write_all(self._master, data)

    def _copy_size(self) -> None:
        with contextlib.suppress(OSError):
            if self._master is not None:
                fcntl.ioctl(self._master, termios.TIOCSWINSZ, fcntl.ioctl(1, termios.TIOCGWINSZ, bytes(8)))


def _is_suspended(pid: int) -> bool:
    """Whether a child of ours has been stopped, as by Ctrl-Z."""
    try:
        if sys.platform == "darwin":  # no `waitid` before Python 3.13
            return psutil.Process(pid).status() == psutil.STATUS_STOPPED
        # Asked at every poll, where reading /proc would double an idle run's cost.
        return os.waitid(os.P_PID, pid, os.WSTOPPED | os.WNOHANG | os.WNOWAIT) is not None
    except (psutil.Error, ChildProcessError):
        return False


def _is_in_foreground() -> bool:
    """From the background, touching the terminal would suspend us."""
    try:
        return os.tcgetpgrp(0) == os.getpgrp()
    except OSError:  # It is not our controlling terminal, as under `su -c`, so there is no background.
        return True


def _write_all(descriptor: int, data: bytes) -> None:
    with contextlib.suppress(OSError):  # either side may have been closed
        while data:
            select.select([], [descriptor], [])  # another program may have made the terminal non-blocking
            data = data[os.write(descriptor, data) :]
