"""Keeps denied files, and files that hold only secrets, out of the calls that a handoff tells of.

An agent may have reached such a file before it was denied, or while only another agent had the rule.
"""

import os
import re

from msgspec.structs import replace

from changeover.core.events import Call
from changeover.handoff.quoting import CUT
from changeover.memory.denied_files import DeniedFiles
from changeover.redaction.files import is_secret_file

DENIED_FILE = "[a file that the user denied]"
_DENIED = "[left out: it touches a file that the user denied]"
_SECRET = "[left out: it shows a file that holds secrets]"
_WRITES_SECRET = "[left out: it writes {name}, a file that holds secrets]"
_PATH = r"[\w./\\~@+-]+"
_PRINTS_FILES = (
    r"\b(?:cat|bat|head|tail|less|more|nl|sed|awk|cut|e?grep|rg|jq|type|Get-Content|git show) ([^;&|\n]+)"
)
_REDIRECTS_TO_NO_FILE = (">&1", ">&2", ">/dev/null")
_POWERSHELL_WRITERS = ("Set-Content", "Add-Content", "Out-File")
# What stands before the name of a file whose text a command spells out, if a redirect does not.
_WRITERS = ("tee ", "sed ", "perl ", "yq ", "of=", " File: ", *_POWERSHELL_WRITERS)
# The target of a redirect, a variable's value, which may become one, and the rest of a writer's line.
_MAY_BE_WRITTEN = rf"""(?:>\|? *|=)(?:"[^"\n]*"|'[^'\n]*'|[^\s>=]+)|(?:{"|".join(_WRITERS)}).*"""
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
    elif call.kind == "command" and (name := _secret_file_written(subject)):
        # The file's text can be anywhere in the command, and `tee` prints it too.
        subject, output = _WRITES_SECRET.format(name=name), output and _SECRET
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


def _secret_file_written(command: str) -> str | None:
    """Return the name of a file of secrets whose text the command may spell out."""
    redirects = command.count(">") - sum(map(command.count, _REDIRECTS_TO_NO_FILE))
    if not redirects and not any(writer in command for writer in _WRITERS):
        return None
    if not (named := _secret_files_in(" ".join(re.findall(_MAY_BE_WRITTEN, command)))):
        return None
    # Only the shell parser can tell a redirect from a `>` in a here-document.
    # It is imported here, so that a handoff with no such command does not wait for the shell parser.
    from changeover.guardrails.commands import actions_of
    from changeover.guardrails.shell import TooIntricateError

    try:
        for action in actions_of(command, "."):
            if action.kind == "edit" and is_secret_file(action.target):
                return os.path.basename(action.target)
            is_writer = action.kind == "command" and action.target.startswith(_POWERSHELL_WRITERS)
            if is_writer and (written := _secret_files_in(action.target)):
                return written[0]
    except TooIntricateError:
        return named[0]
    return None


def _secret_files_in(text: str) -> list[str]:
    return [word for word in dict.fromkeys(re.findall(_PATH, text)) if is_secret_file(word)]


def _shows_secret_file(call: Call, output: str) -> bool:
    named = " ".join(re.findall(_PRINTS_FILES, call.subject)) if call.kind == "command" else call.subject
    paths = {*re.findall(_PATH, named), *(source for source in _sources(output) if " " not in source)}
    return any(is_secret_file(path) for path in paths if "." in path or "/" in path)


def _sources(output: str) -> set[str]:
    return {diffed or found for diffed, found in re.findall(_SOURCE, output) if "\0" not in diffed + found}
