"""What common programs do with their arguments: run them, read them, change them, or take them as text."""

import os
import re
from collections.abc import Sequence
from itertools import takewhile

SHELLS = frozenset({"sh", "bash", "zsh", "dash", "ksh", "fish"})

# Programs that run the rest of their arguments, each with its options that take a value.
_WRAPPERS = {
    "builtin": "",
    "command": "",
    "doas": "-u",
    "env": "-u --unset -C --chdir",
    "exec": "-a",
    "flock": "-w -E",
    "ionice": "-c -n",
    "nice": "-n",
    "noglob": "",
    "nohup": "",
    "setsid": "",
    "stdbuf": "-i -o -e",
    "sudo": "-u -g -h -p -C -D",
    "time": "-f -o",
    "timeout": "-k -s --signal --kill-after",
    "watch": "-n",
    "xargs": "-n -I -L -P -d -a -s -E",
}
_WRAPPERS_WITH_AN_OPERAND = ("timeout", "flock")
# Programs that open none of their arguments.
_TEXT_ONLY = frozenset({"echo", "printf", "test", "[", "[[", "basename", "dirname", "which", "type", "case"})
# Programs that run an app. A file that they are given is loaded by that app, as if it had not been named.
_LOADERS = re.compile(
    r"source|\.|python[\d.]*|node|deno|bun|ruby|php|java|np[mx]|uv|dotenv|docker(-compose)?"
)
_GIT_BY_NAME = frozenset({"add", "check-ignore", "ls-files", "status"})
_URL_HOST = re.compile(r"\w{2,9}://(?:[^/@]*@)?([\w.-]+)")
# Programs whose operands are files. To any other, as in `kubectl get secrets`, a plain word is not a path.
FILE_PROGRAMS = re.compile(
    r"z?cat|bat|head|tail|less|more|nl|tac|ls|tree|find|du|stat|file|wc|[ef]?grep|rg|ag|sed|awk|[jy]q|cut|sort|uniq"
    r"|paste|column|diff|cmp|strings|xxd|od|hexdump|base64|\w+sum|cp|mv|rm|ln|tar|zip|rsync|scp"
)
_GIT_FILE_COMMANDS = frozenset({"diff", "show", "log", "blame", "grep", "cat-file"})
# Programs that go through the working folder if they are given no path.
_SEARCHERS = frozenset({"rg", "ag", "grep", "ls", "tree", "find"})
# Programs whose first operand is a pattern or a script, unless an option gives that.
PATTERN_FIRST = frozenset({"grep", "egrep", "fgrep", "rg", "ag", "sed", "awk", "jq", "yq"})
# Options whose value is text, a pattern of names, or a file that an app loads as its settings.
_TEXT_OPTIONS = frozenset(
    {"--message", "--title", "--body", "--regexp", "--glob", "--exclude", "--exclude-dir", "--env-file"}
    | {"--ignore", "-name", "-iname", "-path"}
)
_OWN_TEXT_OPTIONS = {
    "git": "-m -am -qm -C -c -S -G -e --grep",
    "tree": "-I -P",
    "sed": "-e",
    "grep": "-e -A -B -C -m",
    "rg": "-e -g -t -A -B -C -m",
}
CHANGES_ALL = frozenset(
    {"rm", "rmdir", "unlink", "shred", "mv", "touch", "mkdir", "tee", "truncate", "chmod", "chown"}
)
CHANGES_LAST = frozenset({"cp", "ln", "install", "rsync"})
SHOWS_NO_CONTENT = (CHANGES_ALL - {"mv"}) | {"ls", "tree", "find", "du", "stat"}
_GIT_CHANGES = frozenset({"rm", "mv", "restore", "checkout", "clean"})
_IN_PLACE = re.compile(r"-[a-zA-Z0-9]{0,3}i.*|--in-place.*")


def program_of(words: Sequence[str]) -> str:
    return os.path.basename(words[0]).removesuffix(".exe")


def script_in(words: Sequence[str], standard_input: str) -> str | None:
    """The shell line that this command has another shell run, if it does."""
    program = program_of(words)
    if program == "eval":
        return " ".join(words[1:])
    if program not in SHELLS:
        return None
    flag = next((at for at, word in enumerate(words) if re.fullmatch(r"-[a-z]*c[a-z]*", word)), None)
    if flag is None:
        return standard_input or None
    return next((word for word in words[flag + 1 :] if not word.startswith("-")), None)


def wrapped_commands(words: Sequence[str]) -> list[Sequence[str]]:
    """The commands that this one runs, as `timeout 5 make` and `find -exec` do."""
    program = program_of(words)
    if program == "find":
        starts = [at + 1 for at, word in enumerate(words) if word in ("-exec", "-execdir", "-ok")]
        places = list(takewhile(lambda word: not word.startswith("-"), words[1:]))
        commands = (takewhile(lambda word: word not in (";", "+"), words[start:]) for start in starts)
        return [
            [each for word in command for each in (places if word == "{}" else [word])]
            for command in commands
        ]
    if program not in _WRAPPERS or (program == "command" and words[1:2] in (["-v"], ["-V"])):
        return []
    position = 1
    while position < len(words) and words[position].startswith("-"):
        position += 2 if words[position] in _WRAPPERS[program].split() else 1
    if program in _WRAPPERS_WITH_AN_OPERAND:
        position += 1
    return [words[position:]]


def files_named(words: Sequence[str]) -> tuple[list[str], list[str]]:
    """The words that may be files which the command reads, and those that it changes."""
    program = program_of(words)
    operands, option_values = _operands(words)
    if program in _TEXT_ONLY or (program == "git" and _GIT_BY_NAME.intersection(operands[:1])):
        return [], []
    has_pattern_option = any(re.match(r"-[ef]$|--regexp|--file", word) for word in words)
    if program in PATTERN_FIRST and not has_pattern_option:
        operands = operands[1:]
    changed = _changed(program, words, operands)
    if _LOADERS.fullmatch(program):
        return [], changed
    takes_files = FILE_PROGRAMS.fullmatch(program) is not None
    if program == "git":  # `HEAD:.env` names a file too, and the subcommand does not
        takes_files = not _GIT_FILE_COMMANDS.isdisjoint(operands[:1])
        operands = [word if word.startswith(":") else word.rpartition(":")[2] for word in operands[1:]]
        if "grep" in words[1:2] and not has_pattern_option:
            operands = operands[1:]
    if not takes_files:
        operands = [word for word in operands if not re.fullmatch(r"[\w-]+", word)]
    elif program in _SEARCHERS:
        operands = operands or ["."]
    # As in `dd if=.env` and `curl -d @.env`.
    inner = [found[1] for word in operands if (found := re.fullmatch(r"(?:if=|(?:\w+=)?@)(.+)", word))]
    return [*operands, *option_values, *inner], changed


def hosts_named(words: Sequence[str]) -> list[str]:
    found = () if program_of(words) in _TEXT_ONLY else map(_URL_HOST.match, words)
    return [url[1] for url in found if url]


def _operands(words: Sequence[str]) -> tuple[list[str], list[str]]:
    """The words that are not options, and the values of those spelt `--option=value`."""
    text_options = _TEXT_OPTIONS.union(_OWN_TEXT_OPTIONS.get(program_of(words), "").split())
    operands: list[str] = []
    values = []
    rest = iter(words[1:])
    for word in rest:
        option, _, value = word.partition("=")
        if word == "--":
            operands += rest
        elif not word.startswith("-"):
            operands.append(word)
        elif word in text_options:
            next(rest, None)
        elif value and option not in text_options:
            values.append(value)
    return operands, values


def _changed(program: str, words: Sequence[str], operands: list[str]) -> list[str]:
    if program in CHANGES_LAST or program == "mv":
        # A file that goes into a folder keeps its name there.
        *sources, target = operands or [""]
        arrivals = [os.path.join(target, os.path.basename(source)) for source in sources]
        return [*(operands if program == "mv" or "-t" in words else [target]), *arrivals]
    if program in CHANGES_ALL or (program == "find" and "-delete" in words):
        return operands
    if program in ("sed", "perl", "ruby", "yq") and any(map(_IN_PLACE.fullmatch, words[1:])):
        return operands
    if program == "git":
        return operands[1:] if _GIT_CHANGES.intersection(operands[:1]) else []
    if program == "dd":
        return [word.removeprefix("of=") for word in operands if word.startswith("of=")]
    if program in ("curl", "wget", "sort"):
        return [words[at + 1] for at, word in enumerate(words[:-1]) if word in ("-o", "-O", "--output")]
    return []
