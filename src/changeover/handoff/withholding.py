"""Keeps denied files, and files that hold only secrets, out of the calls that a handoff tells of.

An agent may have reached such a file before it was denied, or while only another agent had the rule.
"""

import re

from msgspec.structs import replace

from changeover.core.events import Call
from changeover.handoff.quoting import CUT
from changeover.memory.denied_files import DeniedFiles
from changeover.redaction.files import is_secret_file

DENIED_FILE = "[a file that the user denied]"
_DENIED = "[left out: it touches a file that the user denied]"
_SECRET = "[left out: it shows a file that holds secrets]"
_PATH = r"[\w./\\~@+-]+"
_PRINTS_FILES = (
    r"\b(?:cat|bat|head|tail|less|more|nl|sed|awk|cut|e?grep|rg|jq|type|Get-Content|git show) ([^;&|\n]+)"
)
# The file that a line of a search's output comes from, or that a diff is of.
_SOURCE = r"(?m)^(?:\+\+\+ |--- )([^\t\n]{1,300})|^([^\s:][^:\n]{0,300}?)(?::|-\d+-)"


def cleared(call: Call, output: str, denied: DeniedFiles) -> Call:
    """The call as it may be shown, with `output` or else the reason why that is left out."""
    subject = call.subject
    if call.kind in ("read", "edit"):
        if denied and any(map(denied.hides, [subject, *subject.split(", ")])):
            subject, output = DENIED_FILE, ""
        elif output and any(map(is_secret_file, subject.split(", "))):  # A failed edit quotes the file.
            output = _SECRET
    elif call.kind == "subagent":
        pass  # A report is what an agent said, and is carried as its replies are.
    elif denied and (
        denied.names_hidden(subject) if call.kind == "command" else _names_hidden(subject, denied)
    ):
        # Further lines are often the file's text, in a here-document or a patch.
        first, _, rest = subject.strip().partition("\n")
        subject, output = f"{first} {CUT}" if rest else first, _DENIED
    elif output and denied and _names_hidden(output, denied):
        output = _DENIED
    elif output and _shows_secret_file(call, output):
        output = _SECRET
    return replace(call, subject=subject, stored_output=output)


def _names_hidden(text: str, denied: DeniedFiles) -> bool:
    words = {word for word in re.findall(_PATH, text) if len(word) < 300 and re.search(r"\w", word)}
    paths = words | {word[2:] for word in words if word.startswith(("a/", "b/"))} | _sources(text)
    return any(map(denied.hides, paths))


def _shows_secret_file(call: Call, output: str) -> bool:
    named = " ".join(re.findall(_PRINTS_FILES, call.subject)) if call.kind == "command" else call.subject
    paths = {*re.findall(_PATH, named), *(source for source in _sources(output) if " " not in source)}
    return any(is_secret_file(path) for path in paths if "." in path or "/" in path)


def _sources(output: str) -> set[str]:
    return {diffed or found for diffed, found in re.findall(_SOURCE, output) if "\0" not in diffed + found}
