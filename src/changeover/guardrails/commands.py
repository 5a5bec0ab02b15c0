"""What a shell line is about to do: the commands that it runs, and the files that it names.

Like the agents' own rules, this goes by what the line says. What a program opens by itself is not seen.
"""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile

from changeover.guardrails.programs import (
    SHELLS,
    SHOWS_NO_CONTENT,
    files_named,
    hosts_named,
    program_of,
    script_in,
    wrapped_commands,
)
from changeover.guardrails.rules import Action
from changeover.guardrails.shell import MAX_NESTING, Script, SimpleCommand, TooIntricateError, parse

_MAX_EXPANSIONS = 10_000
_MAX_PATH_CHARS = 4096
_KEYWORDS = frozenset({"!", "{", "}", "if", "then", "elif", "else", "while", "until", "do"})
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)\+?=(.*)", re.DOTALL)
_VARIABLE = re.compile(r"\$(\w+)|\$\{(\w+)\}|\$\((pwd)\)")
_BRACES = re.compile(r"\{([^{},]*,[^{}]*)\}")
_PATCHED_FILE = re.compile(r"^\s*\*\*\* (?:(?:Add|Update|Delete) File|Move to): *(.+?)\s*$", re.MULTILINE)


def actions_of(line: str, folder: str) -> Iterator[Action]:
    """Raises `TooIntricateError` for a line that cannot be followed."""
    yield Action("line", line.strip())
    yield from _Shell(folder, {"HOME": [os.path.expanduser("~")]}).run(parse(line), 0)


def actions_of_patch(patch: str, folder: str) -> Iterator[Action]:
    """For the format of `apply_patch`. A patch that fails shows lines of its file, so it reads too."""
    for name in _PATCHED_FILE.findall(patch):
        yield Action("edit", os.path.join(folder, name))
        yield Action("read", os.path.join(folder, name))


class _Shell:
    """Follows the working folder and the variables through a line."""

    def __init__(self, folder: str, variables: dict[str, list[str]]) -> None:
        self._folder, self._variables = folder, variables
        self._folders_left: list[str] = []
        self._made: set[str] = set()

    def run(self, script: Script, depth: int) -> Iterator[Action]:
        for step in script:
            if isinstance(step, list):
                yield from self._subshell().run(step, depth + 1)
                continue
            yield from (Action("read", path) for path in self._paths(step.sources))
            yield from (Action("edit", path) for path in self._paths(step.targets))
            yield from self._command(step.words, step, depth)

    def _subshell(self) -> "_Shell":
        return _Shell(self._folder, dict(self._variables))

    def _command(self, words: Sequence[str], whole: SimpleCommand, depth: int) -> Iterator[Action]:
        if depth > MAX_NESTING:
            raise TooIntricateError
        words = self._after_assignments(words)
        if not words:
            return
        yield from (Action("command", spelling, " ".join(words)) for spelling in self._spellings(words))
        program = program_of(words)
        if program in ("cd", "pushd", "popd"):
            self._change_folder(words)
        elif program == "for" and len(words) > 1:
            self._variables[words[1]] = [value for word in words[3:] for value in self._expanded(word)]
        elif program in ("export", "local", "declare", "readonly"):
            self._after_assignments(words[1:])
        elif program in ("apply_patch", "applypatch"):
            yield from actions_of_patch("\n".join([*words[1:], whole.input]), self._folder)
        elif (line := script_in(words, whole.input)) is not None:
            yield from self._subshell().run(parse(line, depth + 1), depth + 1)
        elif inner := wrapped_commands(words):
            for command in inner:
                yield from self._command(command, whole, depth + 1)
        else:
            yield from (Action("connection", host) for host in hosts_named(words))
            read, changed = files_named(words)
            for path in self._paths(read):
                yield Action("handle" if program in SHOWS_NO_CONTENT else "read", path)
            yield from (Action("edit", path) for path in self._paths(changed))
            if program == "mkdir":
                self._made.update(map(os.path.normpath, self._paths(changed)))

    def _after_assignments(self, words: Sequence[str]) -> Sequence[str]:
        leading = list(takewhile(lambda word: word in _KEYWORDS or _ASSIGNMENT.match(word), words))
        for assignment in filter(None, map(_ASSIGNMENT.match, leading)):
            self._variables[assignment[1]] = self._expanded(assignment[2])
        return words[len(leading) :]

    def _spellings(self, words: Sequence[str]) -> Iterator[str]:
        """The command as written, and with each other name that its program has from here."""
        yield " ".join(words)
        if program_of(words) in SHELLS and len(words) > 1 and not words[1].startswith("-"):
            words = [os.path.join(".", words[1]), *words[2:]]
        for program in self._expanded(words[0]):
            names = [program]
            if "/" in program:
                path = os.path.normpath(os.path.join(self._folder, program))
                names += [path, os.path.basename(path)]
                for start in (self._folder, *self._folders_left):
                    if path.startswith(start + os.sep):
                        below = path[len(start) + 1 :].replace(os.sep, "/")
                        names += [below, f"./{below}"]
            yield from (" ".join([name, *words[1:]]) for name in names)

    def _change_folder(self, words: Sequence[str]) -> None:
        operands = [word for word in words[1:] if word == "-" or not word.startswith("-")]
        if words[0] == "popd" or operands == ["-"]:
            self._folder = self._folders_left.pop() if self._folders_left else self._folder
        elif (folder := next(self._paths(operands or ["~"]), None)) and self._will_exist(folder):
            self._folders_left.append(self._folder)
            self._folder = os.path.normpath(folder)

    def _will_exist(self, folder: str) -> bool:
        return os.path.isdir(folder) or os.path.normpath(folder) in self._made

    def _paths(self, words: Sequence[str]) -> Iterator[str]:
        for name in (name for word in words for name in self._expanded(word)):
            if not name or len(name) > _MAX_PATH_CHARS or "\0" in name:
                continue
            if re.search(r"[*?\[]", name):
                # As in a shell without `globstar`, which also keeps this from walking a whole tree.
                found = islice(glob.iglob(name, root_dir=self._folder), _MAX_EXPANSIONS)
                yield from (os.path.join(self._folder, each) for each in found)
            yield os.path.join(self._folder, name)

    def _expanded(self, word: str) -> list[str]:
        """The values that `word` can take, given its braces, its tilde and the variables that are known."""
        if len(word) > _MAX_PATH_CHARS or "\0" in word:
            return [word]
        known = self._variables | {"PWD": [self._folder], "pwd": [self._folder]}
        done, pending = [], [("", word)]
        while pending:
            head, rest = pending.pop()
            found = [match for pattern in (_VARIABLE, _BRACES) if (match := pattern.search(rest))]
            if not found:
                done.append(os.path.expanduser(head + rest))
                continue
            first = min(found, key=re.Match.start)
            name = first[first.lastindex or 0]
            values = name.split(",") if first.re is _BRACES else known.get(name, [first[0]])
            pending += [(head + rest[: first.start()] + value, rest[first.end() :]) for value in values]
            if len(done) + len(pending) > _MAX_EXPANSIONS or len(head) > _MAX_EXPANSIONS * 10:
                raise TooIntricateError
        return done
