import re
import shlex
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from tests.support.waiting import TIMEOUT_SECONDS, wait_until

PROMPT = "shell$"


class Terminal:
    """An interactive bash in a tmux pane.

    terminal.run("changeover", "run", "Add VAT.")
    terminal.wait_for("Done.")
    terminal.submit("Now the tests.")
    terminal.press("C-c", "C-c")
    assert terminal.exit_status() == 0
    """

    def __init__(self, socket, env):
        self._socket = socket
        self._status_file = socket.with_name("status")
        self._env = env

    def tmux(self, *args, stdin=""):
        command = ["tmux", "-u", "-f", "/dev/null", "-S", self._socket, *map(str, args)]
        result = subprocess.run(command, input=stdin, env=self._env, capture_output=True, encoding="utf-8")
        assert result.returncode == 0, result.stderr
        return result.stdout

    def run(self, *command):
        """Start a command at the shell's prompt, on a cleared screen."""
        self.exit_status()
        self._status_file.unlink()
        self.press("C-l")
        self.paste(shlex.join(map(str, command)))
        self.press("Enter")

    def type(self, text):
        """Send text as keystrokes, with no Enter."""
        self.tmux("send-keys", "-H", *(f"{byte:x}" for byte in text.encode()))

    def paste(self, text):
        """Paste text, so that its line breaks submit nothing."""
        self.tmux("load-buffer", "-", stdin=text)
        self.tmux("paste-buffer", "-p", "-d")

    def press(self, *keys):
        """Press keys by their tmux names: Enter, Escape, C-c, Up."""
        self.tmux("send-keys", *keys)

    def submit(self, prompt):
        """Paste a prompt into an agent and send it. Codex would take Enter after fast keys as a newline."""
        before = self.screen()
        self.paste(prompt)
        self.wait_until(lambda: self.screen() != before, "the prompt to show")
        self.press("Enter")

    def resize(self, columns, rows):
        self.tmux("resize-window", "-x", columns, "-y", rows)

    def screen(self, *, scrollback=False):
        return self.tmux("capture-pane", "-p", "-J", *(["-S", "-"] if scrollback else [])).rstrip()

    def state(self, variable):
        """A tmux format variable of the pane: alternate_on, cursor_flag, pane_pid, pane_tty."""
        return self.tmux("display-message", "-p", f"#{{{variable}}}").strip()

    def wait_until(self, condition, what="the condition", *, timeout=TIMEOUT_SECONDS):
        """Like `wait_until`, with the screen in the failure."""
        try:
            return wait_until(condition, what, timeout=timeout)
        except TimeoutError as error:
            raise TimeoutError(f"{error}. The screen:\n{self.screen()}") from None

    def wait_for(self, text, *, timeout=TIMEOUT_SECONDS):
        """Wait until the screen shows a string or matches a compiled pattern, and return the match."""
        # A long line may have been broken at any of its spaces.
        pattern = text if isinstance(text, re.Pattern) else re.compile(re.escape(text).replace(r"\ ", r"\s+"))
        return self.wait_until(lambda: pattern.search(self.screen()), repr(text), timeout=timeout)

    def wait_for_answer(self, text):
        """Wait until an agent has said `text` and ended its turn, so that the next prompt opens a new one."""
        self.wait_for(text)
        self.wait_until(lambda: "to interrupt" not in self.screen(), "the turn to end")
        time.sleep(0.5)  # its last hook runs after the screen has settled

    def exit_status(self):
        """Wait until the last `run` has ended or been suspended, and return its status."""
        file = self._status_file
        return int(self.wait_until(lambda: file.exists() and file.read_bytes(), "the shell's prompt"))


@contextmanager
def open_terminal(env, cwd, columns=140, rows=45):
    # A socket's path may have only about 100 bytes, which rules out pytest's own folders.
    with tempfile.TemporaryDirectory(dir="/tmp", prefix="tmux-") as folder:
        terminal = Terminal(Path(folder, "socket"), env)
        shell = [
            *("env", "-u", "TMUX", "-u", "TMUX_PANE", f"PS1={PROMPT} ", "HISTFILE="),
            f"PROMPT_COMMAND=echo $? >{folder}/status",
            *("bash", "--norc", "--noprofile", "-i"),
        ]
        terminal.tmux("new-session", "-d", "-x", columns, "-y", rows, "-c", cwd, *shell)
        try:
            terminal.wait_for(PROMPT)
            yield terminal
        finally:
            terminal.tmux("kill-server")
