"""Splits a shell line into its simple commands, as far as that can be done without running it."""

import re

from msgspec import Struct

# Far deeper than any command that a person or a model writes.
MAX_NESTING = 40

_REDIRECTION = re.compile(r"\d*(<<<|<<-?|&>>?|>>|>\||>&|<&|<>|[<>](?!\())")
_BLANK = re.compile(r"(?:[ \t\r]|\\\n)+|#[^\n]*")
_PLAIN = re.compile(r"[^ \t\r\n;&|()<>\\'\"`$]+")
_PLAIN_IN_QUOTES = re.compile(r'[^\\"`$]+')
_SINGLE_QUOTED = re.compile(r"'([^']*)'?|\$'((?:[^'\\]|\\.)*)'?", re.DOTALL)
_BACKQUOTED = re.compile(r"`((?:[^`\\]|\\.)*)`?", re.DOTALL)


class TooIntricateError(ValueError):
    def __init__(self) -> None:
        super().__init__("the command is nested too deeply, or expands to too many words")


class SimpleCommand(Struct):
    words: list[str] = []
    """With their quotes removed. Variables and wildcards are left as they were written."""
    sources: list[str] = []
    """The files that are redirected to it."""
    targets: list[str] = []
    """The files that it is redirected to."""
    input: str = ""
    """Its here-documents and here-strings."""


# A nested list is a subshell or a substitution, whose `cd` does not outlast it.
Script = list["SimpleCommand | Script"]


def parse(line: str, depth: int = 0) -> Script:
    """An unclosed quote or bracket runs to the end of the line, so that no command is overlooked."""
    return _Parser(line).script(depth, is_nested=False)


class _Parser:
    def __init__(self, line: str) -> None:
        self._line, self._position = line, 0
        self._awaited: list[tuple[SimpleCommand, str, bool]] = []

    def script(self, depth: int, *, is_nested: bool = True) -> Script:
        if depth > MAX_NESTING:
            raise TooIntricateError
        script: Script = []
        command = SimpleCommand()
        while self._position < len(self._line):
            if self._take(_BLANK):
                continue
            if redirection := self._take(_REDIRECTION):
                self._redirect(command, redirection[1], script, depth)
            elif self._line[self._position] not in ";&|\n()":
                command.words.append(self._word(script, depth))
            else:
                script.append(command)
                command, mark = SimpleCommand(), self._line[self._position]
                self._position += 1
                if mark == "\n":
                    self._here_documents(script, depth)
                elif mark == "(":
                    script.append(self.script(depth + 1))
                elif mark == ")" and is_nested:
                    break
        return [*script, command]

    def _redirect(self, command: SimpleCommand, operator: str, script: Script, depth: int) -> None:
        self._take(_BLANK)
        start = self._position
        word = self._word(script, depth)
        if operator == "<<<":
            command.input += word
        elif operator.startswith("<<"):
            self._awaited.append((command, word, word == self._line[start : self._position]))
        elif not (operator.endswith("&") and re.fullmatch(r"\d*-?", word)):
            command.sources += [word] if "<" in operator else []
            command.targets += [word] if ">" in operator else []

    def _here_documents(self, script: Script, depth: int) -> None:
        for command, delimiter, expands in self._awaited:
            end = re.compile(rf"^\t*{re.escape(delimiter)}\r?$", re.MULTILINE).search(
                self._line, self._position
            )
            if end is None:
                continue  # it was a shift, as in `$((1 << 2))`, and the lines that follow are commands
            body, self._position = self._line[self._position : end.start()], end.end()
            command.input += body
            if expands:
                _Parser(body.replace('"', ""))._double_quoted(script, depth)
        self._awaited.clear()

    def _word(self, script: Script, depth: int) -> str:
        """Reads one word. The commands that it substitutes are added to `script`."""
        parts = []
        while self._position < len(self._line):
            if plain := self._take(_PLAIN):
                parts.append(plain[0])
            elif quoted := self._take(_SINGLE_QUOTED):
                parts.append(quoted[1] or quoted[2] or "")
            elif self._skip('"'):
                parts.append(self._double_quoted(script, depth))
            elif self._skip("<(") or self._skip(">("):
                script.append(self.script(depth + 1))
            elif self._line[self._position] in "\\`$":
                parts.append(self._special(script, depth, escapable=None))
            else:
                break
        return "".join(parts)

    def _double_quoted(self, script: Script, depth: int) -> str:
        parts = []
        while self._position < len(self._line) and not self._skip('"'):
            plain = self._take(_PLAIN_IN_QUOTES)
            parts.append(plain[0] if plain else self._special(script, depth, escapable='$`"\\\n'))
        return "".join(parts)

    def _special(self, script: Script, depth: int, escapable: str | None) -> str:
        """Reads what starts with a backslash, a backquote or a dollar sign."""
        start = self._position
        if self._skip("$("):
            script.append(self.script(depth + 1))
        elif backquoted := self._take(_BACKQUOTED):
            script.append(parse(backquoted[1].replace("\\`", "`"), depth + 1))
        elif self._skip("\\"):
            escaped = self._line[self._position : self._position + 1]
            self._position += len(escaped)
            if escapable is None or escaped in escapable:
                return escaped.strip("\n")
        else:
            self._position += 1
        return self._line[start : self._position]

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self._line, self._position):
            self._position = found.end()
        return found

    def _skip(self, text: str) -> bool:
        is_next = self._line.startswith(text, self._position)
        self._position += len(text) if is_next else 0
        return is_next
