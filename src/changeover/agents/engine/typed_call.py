"""Reads a command line that the user typed for an agent, as that agent would read it."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from changeover.agents.engine.command_line import CommandLine, Words, has_setting

_HELP = ("-h", "--help")
# A prompt can begin with a dash too, but then a space comes before any `=`.
_OPTION = re.compile(r"--?[A-Za-z][^\s=]*(=.*)?", re.DOTALL)

_Token = tuple[str | None, Sequence[str]]
"""An option's name with the words that spell it. A bare word has no name."""


class TypedCall(Struct, frozen=True, kw_only=True):
    own: Sequence[str] = ()
    """Our options, with their values."""
    words: Sequence[str] = ()
    """All the rest, for running the agent as it is."""
    wants_help: bool = False
    starts_session: bool = True
    """False for a subcommand such as `login`, and for an option such as `--version`."""
    obstacle: str | None = None
    """Why the work could not move to another agent, if it could not."""

    prompt: str | None = None
    args: Sequence[str] = ()
    """The agent's arguments, without the prompt and without those that the fields below stand for."""
    is_print_mode: bool = False
    output_format: str | None = None
    answer_file: str | None = None
    folder: str | None = None

    continues: bool = False
    """It asks for the latest session."""
    session_id: str | None = None
    """The session that it asks for by id or name."""
    chooses_opening: bool = False
    """It says how the session opens, as a picker or a new worktree does. No other agent could do that."""


def read_call(line: CommandLine, typed: Sequence[str], own_valued: Words, own_flags: Words) -> TypedCall:
    """Sort `typed` into our options, the prompt and the agent's arguments."""
    own, words = _without_ours(line, typed, own_valued, own_flags)
    before, after = _split_at_dashes(words)
    # Arguments for the agent may follow our `--`. Otherwise the `--` is the agent's, and the prompt follows.
    first = after[0] if after else ""
    is_ours = _OPTION.fullmatch(first) or (not before and _is_command(line, first))
    more, literal = _split_at_dashes(after) if is_ours and not _subcommand_at(line, before) else ([], after)
    if more:
        words = [*before, *after]
    call = TypedCall(own=own, words=words)
    if _subcommand_at(line, [*before, *more]):
        return replace(call, starts_session=False)
    tokens = [*_tokens(line, before), *_tokens(line, more), *((None, [word]) for word in literal)]
    names = {name for name, _ in tokens}
    if names.intersection(_HELP):
        return replace(call, wants_help=True, starts_session=False)
    if names.intersection(line.informational.split()):
        return replace(call, starts_session=False)
    return _read_session_call(line, tokens, call)


def _read_session_call(line: CommandLine, tokens: list[_Token], call: TypedCall) -> TypedCall:
    args, bare, unsure = _arguments_and_bare_words(line, tokens)
    if setting := next((each for each in line.cannot_move if has_setting(args, each)), None):
        return replace(call, obstacle=f"`{setting}` cannot be carried to another agent")
    if unsure:
        reason = f"we do not know whether `{unsure}` takes a value (put the prompt before it)"
        return replace(call, obstacle=reason)
    if line.takes_folder and len(bare) == 1 and os.path.isdir(bare[0]) and not _is_print_mode(line, args):
        call, bare = replace(call, folder=bare[0]), []
    prompts = [*filter(None, line.values(args, _prompt_options(line))), *bare]
    if len(prompts) > 1 and not line.joins_words:
        return replace(
            call, obstacle="we cannot tell which of several words is the prompt (put it in quotes)"
        )
    chosen = line.values(args, line.output_format)
    output_format = (chosen[-1] or line.output_format) if chosen else None
    if output_format and output_format not in line.formats:
        return replace(call, obstacle=f"the format `{output_format}` cannot be carried to another agent")
    wants_json = output_format is not None and line.formats[output_format].kind != "text"
    understood = (line.print_mode, line.prompt_option, line.output_format, line.answer_file)
    call = replace(
        call,
        prompt=" ".join(prompts) or None,
        args=line.without(args, *understood, line.headless_command, line.headless_aliases),
        is_print_mode=_is_print_mode(line, args) or wants_json,
        output_format=output_format,
        answer_file=next(reversed(line.values(args, line.answer_file)), None),
    )
    return _with_opening(line, call)


def _with_opening(line: CommandLine, call: TypedCall) -> TypedCall:
    """Fill in which session the arguments ask for."""
    args = call.args
    if line.opening_options(args):
        return replace(call, chooses_opening=True)
    if not line.has(args, line.resume, line.continue_latest):
        return call
    session_id = next(filter(None, line.values(args, line.resume)), "")
    if line.has(args, line.continue_latest) or session_id in line.latest_ids:
        return replace(call, continues=True)
    return replace(call, session_id=session_id or None, chooses_opening=True)


def _arguments_and_bare_words(line: CommandLine, tokens: list[_Token]) -> tuple[list[str], list[str], str]:
    """Also returns an option that we do not know, if the only prompt might instead be its value."""
    args: list[str] = []
    bare: list[str] = []
    given = [word for name, words in tokens if name for word in words]
    after_unknown = [
        index
        for index, (name, words) in enumerate(tokens[:-1], 1)
        if name and words == [name] and not line.knows(name) and tokens[index][0] is None
    ]
    has_other_prompt = any(line.values(given, _prompt_options(line))) or any(
        name is None and index not in after_unknown for index, (name, _) in enumerate(tokens)
    )
    id_goes_at = None
    for index, (name, words) in enumerate(tokens):
        if name or index in after_unknown or (line.file_prefix and words[0].startswith(line.file_prefix)):
            args += words
            # A subcommand such as `resume` takes its id from the next bare word, even after options.
            if name and words == [name] and not name.startswith("-") and line.takes_value(name):
                id_goes_at = None if line.has(given, line.continue_latest) else len(args)
        elif id_goes_at is not None:
            args.insert(id_goes_at, words[0])
            id_goes_at = None
        else:
            bare += words
    unsure = tokens[after_unknown[-1] - 1][0] if after_unknown and not has_other_prompt else None
    return args, bare, unsure or ""


def _without_ours(
    line: CommandLine, typed: Sequence[str], own_valued: Words, own_flags: Words
) -> tuple[list[str], list[str]]:
    """Take our options out, up to a `--` or a subcommand, which may have options of the same names."""
    before, _ = _split_at_dashes(typed)
    with_ours = replace(line, valued=f"{line.valued} {own_valued}")
    end = (_subcommand_at(with_ours, before) or len(before) + 1) - 1
    own: list[str] = []
    theirs: list[str] = []
    safe_place = 0
    for name, words in with_ours.parse(typed[:end]):
        if name in f"{own_valued} {own_flags}".split():
            own += words
        elif name.startswith("-") or line.takes_value(name):
            theirs += words
            may_take_more = (
                name in f"{line.list_valued} {line.optionally_valued}".split() and name.startswith("-")
            )
            safe_place = safe_place if may_take_more else len(theirs)
        else:
            # With our option gone from between them, a list of values would take this word in too.
            place = safe_place if own else len(theirs)
            theirs.insert(place, words[0])
            safe_place = place + 1
    return own, [*theirs, *typed[end:]]


def _subcommand_at(line: CommandLine, words: Sequence[str]) -> int | None:
    """The place, counted from 1, of a subcommand that starts no session. Only the first bare word can be."""
    place = 1
    for name, spelt in line.parse(words):
        if not name.startswith("-"):
            return place if spelt[0] in line.subcommands.split() else None
        place += len(spelt)
    return None


def _tokens(line: CommandLine, words: Sequence[str]) -> Iterator[_Token]:
    """The session's own subcommands, such as `exec` and `resume`, are named like options."""
    has_bare_word = False
    for name, spelt in line.parse(list(_unbundled(line, words))):
        is_option = line.takes_value(name) or _OPTION.fullmatch(spelt[0])
        if is_option or (not has_bare_word and _is_session_command(line, spelt[0])):
            yield name, list(spelt)
        else:
            has_bare_word = True
            yield None, spelt


def _unbundled(line: CommandLine, words: Iterable[str]) -> Iterator[str]:
    """Spell `-cp` as `-c -p`."""
    for word in words:
        rest = word
        while re.fullmatch(r"-[A-Za-z]{2,}", rest) and not line.knows(rest) and line.is_flag(rest[:2]):
            yield rest[:2]
            rest = f"-{rest[2:]}"
        yield rest


def _split_at_dashes(words: Sequence[str]) -> tuple[list[str], list[str]]:
    end = words.index("--") if "--" in words else len(words)
    return list(words[:end]), list(words[end + 1 :])


def _is_command(line: CommandLine, word: str) -> bool:
    return word in line.subcommands.split() or line.takes_value(word) or _is_session_command(line, word)


def _is_session_command(line: CommandLine, word: str) -> bool:
    listed = f"{line.headless_command} {line.headless_aliases} {line.informational}".split()
    return word in listed or word in line.cannot_move


def _is_print_mode(line: CommandLine, args: Sequence[str]) -> bool:
    return line.has(args, line.print_mode, line.headless_command, line.headless_aliases)


def _prompt_options(line: CommandLine) -> Words:
    return " ".join(filter(line.takes_value, f"{line.print_mode} {line.prompt_option}".split()))
