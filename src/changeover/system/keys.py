"""What the user has typed into an agent and not yet sent, worked out from the bytes of the terminal.

A terminal also sends bytes that nobody typed: mouse movements, changes of focus, answers to questions.
Those are called reports here, and they never count as typing.
"""

import codecs
import re
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

PASTE_START, PASTE_END = "\x1b[200~", "\x1b[201~"

_TOKEN = re.compile(
    r"(?P<text>[^\x00-\x1f\x7f]+)"
    r"|(?P<report>\x1b[\]P_][^\x07\x1b]*(?:\x07|\x1b\\)|\x1b\[M...)"
    r"|\x1b\[(?P<parameters>[0-?]*)[ -/]*(?P<final>[@-~])"
    r"|(?P<unfinished>\x1b(?:\[[ -?]{0,64}|[\]P_][^\x07\x1b]{1,4096}\x1b?)\Z)"
    r"|\x1bO.|\x1b[^\x1b]|.",
    re.DOTALL,
)
# The two ways in which an agent can ask a terminal to spell keys out: kitty's, and xterm's.
_KITTY_KEY = re.compile(
    r"(?P<code>\d+)(?::(?P<shifted>\d*))?[:\d]*(?:;(?P<modifiers>\d*)(?::(?P<event>\d))?)?"
)
_XTERM_KEY = re.compile(r"27;(?P<modifiers>\d+);(?P<code>\d+)")
_SHIFT, _ALT, _CONTROL = 1, 2, 4
_KEY_RELEASED = "3"
_KITTYS_OWN_CODES = range(0xE000, 0xF900)
_ENTER, _ESCAPE, _CONTROL_C, _CONTROL_U = "\r", "\x1b", "\x03", "\x15"
_NEW_LINE_KEYS = ("\n", "\x1b\r")
_BACKSPACE_KEYS = ("\x7f", "\x08")
_DELETE_WORD_KEYS = ("\x17", "\x1b\x7f")
# With no text, or after the start of a command, a file or a skill, the key that queues a prompt completes.
_AWAITS_COMPLETION = re.compile(r"\A\Z|(?:\A|\s)[/@$]\S*\Z")
# An agent's dialog takes one of these as a whole answer, with no Enter after it.
_DIALOG_ANSWERS = "0123456789anpqy"
_DIALOG_ANSWER_SECONDS = 3


class Key(Struct, frozen=True):
    kind: Literal["text", "control", "report"]
    meaning: str
    """The text, or the key as a plain terminal would send it."""
    raw: bytes


class Sent(Struct, frozen=True):
    """The last text that the user sent, usually with Enter."""

    text: str
    at: float
    is_exact: bool

    def followed_by(self, later: "Sent") -> "Sent":
        return Sent(f"{self.text}\n{later.text}", later.at, self.is_exact and later.is_exact)


class Typing(Struct, frozen=True):
    """The keyboard at one moment."""

    last_key_at: float = 0
    has_draft: bool = False
    sent: Sent | None = None


class KeyReader:
    """Splits the terminal's bytes into keys, wherever the reads happen to cut them."""

    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._unfinished = ""
        self._is_pasting = False

    def keys_in(self, data: bytes) -> Iterator[Key]:
        received, self._unfinished = self._unfinished + self._decoder.decode(data), ""
        for token in _TOKEN.finditer(received):
            raw = token[0]
            if token["unfinished"] or (self._is_pasting and raw == _ESCAPE and token.end() == len(received)):
                self._unfinished = raw
            elif raw in (PASTE_START, PASTE_END):
                self._is_pasting = raw == PASTE_START
            elif self._is_pasting or token["text"]:
                yield Key("text", raw.replace("\r", "\n"), raw.encode())
            else:
                yield _special_key(token)


class Draft:
    """Follows the editing keys that every agent's prompt has.

    After any other key, such as an arrow or Tab, `text` is only near what the agent's prompt holds.
    """

    def __init__(self) -> None:
        self.text = ""
        self.is_exact = True
        self.last_key_at = 0.0
        self.sent: Sent | None = None
        self.queue_key: str | None = None
        """The key besides Enter that sends a prompt in this agent."""
        self._last_meaning = ""

    def is_open(self, now: float) -> bool:
        """Whether there is text that the user would miss."""
        is_settled = now - self.last_key_at > _DIALOG_ANSWER_SECONDS
        return bool(self.text.strip()) and not (is_settled and not self.text.strip(_DIALOG_ANSWERS))

    def clear(self) -> None:
        self.text, self.is_exact = "", True

    def press(self, key: Key, now: float) -> None:
        if key.kind == "report":
            return
        if self.text and len(self.text) < 100 and self.text.strip() and not self.is_open(now):
            self.clear()  # those keys answered a dialog, and are not the start of this text
        if key.kind == "text":
            self.text += key.meaning
        else:
            self._edit(key.meaning, now)
        self.last_key_at, self._last_meaning = now, key.meaning

    def _edit(self, meaning: str, now: float) -> None:
        if meaning in _NEW_LINE_KEYS:
            self.text += "\n"
        elif meaning == _ENTER and self.text.endswith("\\"):
            self.text = f"{self.text[:-1]}\n"
        elif meaning == _ENTER or (meaning == self.queue_key and not _AWAITS_COMPLETION.search(self.text)):
            if self.text.strip():
                self.sent = Sent(self.text.strip(), now, self.is_exact)
            self.clear()
        elif meaning in _BACKSPACE_KEYS:
            self.text = self.text[:-1]
        elif meaning == _CONTROL_C or meaning == self._last_meaning == _ESCAPE:
            self.clear()
        elif meaning == _CONTROL_U:
            self.text = self.text.removesuffix("\n")[: self.text.removesuffix("\n").rfind("\n") + 1]
        elif meaning in _DELETE_WORD_KEYS:
            self.text = self.text[: self.text.rstrip().rfind(" ") + 1]
            self.is_exact = not self.text  # agents differ on where a word begins
        elif meaning != _ESCAPE:
            self.is_exact = False


def _special_key(token: re.Match[str]) -> Key:
    raw, parameters, final = token[0].encode(), token["parameters"], token["final"]
    if final is None:
        return Key("report" if token["report"] else "control", token[0], raw)
    if final == "u" and (spelt := _KITTY_KEY.match(parameters)):
        code = int(spelt["code"][:7])
        if spelt["event"] == _KEY_RELEASED or code in _KITTYS_OWN_CODES:
            return Key("report", "", raw)
        return _plain_key(int(spelt["shifted"][:7]) if spelt["shifted"] else code, spelt["modifiers"], raw)
    if final == "~" and (spelt := _XTERM_KEY.fullmatch(parameters)):
        return _plain_key(int(spelt["code"][:7]), spelt["modifiers"], raw)
    is_key = final in "ABCDFHZ~" and not parameters.startswith(("<", "=", ">", "?"))
    return Key("control" if is_key and not parameters.endswith(":3") else "report", token[0], raw)


def _plain_key(code: int, modifier_field: str | None, raw: bytes) -> Key:
    """A spelt-out key, as a plain terminal would have sent it."""
    modifiers, char = int((modifier_field or "1")[:4]) - 1, chr(min(code, 0x10FFFF))
    if char == _ENTER and modifiers & (_SHIFT | _ALT):
        return Key("control", "\n", raw)
    if modifiers & _CONTROL and char.isalpha():
        return Key("control", chr(code & 0x1F), raw)
    if modifiers & _ALT:
        return Key("control", _ESCAPE + char, raw)
    if char.isprintable() and not modifiers & _CONTROL:
        return Key("text", char.upper() if modifiers & _SHIFT else char, raw)
    return Key("control", char, raw)
