"""What a command is: a function, and the arguments that argparse reads for it.

A command's function gets each argument by name. Its docstring is its help, and it may return an exit status.
"""

from argparse import ArgumentParser, BooleanOptionalAction, HelpFormatter
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NoReturn

from msgspec import Struct

from changeover.core.errors import WrongCallError, did_you_mean

HELP_OPTIONS = ("-h", "--help")
HELP_COLUMNS = 78

Function = Callable[..., int | None]
Completer = Callable[..., list[str]]
Splitter = Callable[[Sequence[str]], tuple[Sequence[str], Any]]


class Argument:
    """An option or a positional argument. `settings` are those of `ArgumentParser.add_argument`."""

    def __init__(self, *names: str, completer: Completer | None = None, **settings: Any) -> None:
        self.names, self.completer, self.settings = names, completer, settings

    @property
    def options(self) -> list[str]:
        """Each way to spell it, or none for a positional argument."""
        options = [name for name in self.names if name.startswith("-")]
        if self.settings.get("action") is BooleanOptionalAction:
            options.append(f"--no-{options[0].removeprefix('--')}")
        return options

    @property
    def takes_value(self) -> bool:
        return "action" not in self.settings


def flag(*names: str, **settings: Any) -> Argument:
    return Argument(*names, action="store_true", **settings)


class Command(Struct, frozen=True, kw_only=True):
    name: str
    description: str
    function: Function
    arguments: Sequence[Argument]
    example: str
    split: Splitter | None = None
    """Divides the words into those that argparse reads, and the rest, which the function is given first."""
    takes_any_text: bool = False
    """Whether a word such as `--no-verify` is a positional argument, if it is none of the options."""

    def call(self, words: Sequence[str]) -> int:
        """Run the command on the words that follow its name, and return the exit status."""
        ours, *rest = self.split(words) if self.split else (words,)
        given, extra = self.parser().parse_known_args(self._unambiguous(ours))
        if extra:
            raise WrongCallError(f"`{extra[-1]}` is one argument too many. {_see_help(self.name)}")
        return self.function(*rest, **vars(given)) or 0

    def parser(self) -> ArgumentParser:
        parser = _Parser(
            prog=f"changeover {self.name}",
            description=self.description,
            epilog=f"Example: {self.example}",
            formatter_class=partial(HelpFormatter, width=HELP_COLUMNS, max_help_position=26),
            allow_abbrev=False,
            add_help=False,
        )
        # Adding to the parser itself builds a formatter, for which Python 3.14 imports several slow modules.
        positionals, options = map(parser.add_argument_group, ("positional arguments", "options"))
        options.add_argument(*HELP_OPTIONS, action="help", help="Show this help.")
        for argument in self.arguments:
            group = options if argument.options else positionals
            action = group.add_argument(*argument.names, **argument.settings)
            if argument.completer:
                vars(action)["completer"] = argument.completer  # This is where argcomplete looks.
        return parser

    def options(self, *, with_value: bool) -> list[str]:
        return [name for each in self.arguments if each.takes_value == with_value for name in each.options]

    def _unambiguous(self, words: Sequence[str]) -> list[str]:
        """Join each value to its option, and put the positional arguments last.

        Otherwise argparse would take a user's text for an option if it began with a dash.
        """
        valued, flags = self.options(with_value=True), [*self.options(with_value=False), *HELP_OPTIONS]
        options: list[str] = []
        positionals: list[str] = []
        remaining = iter(words)
        for word in remaining:
            name, equals, value = word.partition("=")
            if word == "--":
                positionals += remaining
            elif name in valued:
                if (value := value if equals else next(remaining, "--")) == "--":
                    raise WrongCallError(f"`{name}` needs a value. {_see_help(self.name)}")
                options.append(f"{name}={value}")
            elif name in flags:
                options.append(word)
            elif self.takes_any_text or _is_text(name):
                positionals.append(word)
            else:
                hint = did_you_mean(name, valued + flags) or _see_help(self.name)
                raise WrongCallError(f"`changeover {self.name}` has no option `{name}`. {hint}")
        return [*options, "--", *positionals] if positionals else options


def command(*arguments: Argument, example: str, **settings: Any) -> Callable[[Function], Command]:
    """Make a function the command of the same name. `settings` are further fields of `Command`."""
    return lambda function: Command(
        name=function.__name__,
        description=function.__doc__ or "",
        function=function,
        arguments=arguments,
        example=example,
        **settings,
    )


class _Parser(ArgumentParser):
    def print_help(self, file: Any = None) -> None:
        print(self.format_help(), end="", file=file)  # argparse would hide a broken pipe from `main`.

    def error(self, message: str) -> NoReturn:
        raise WrongCallError(f"{message.rstrip('.')}. {_see_help(self.prog.split()[-1])}")


def _is_text(word: str) -> bool:
    """Whether a word cannot be meant as an option.

    `- fix the tests` is text. `--permissions read-only` as one word is an option that was quoted by mistake.
    """
    return not word.startswith("-") or not word.split()[0].strip("-")


def _see_help(name: str) -> str:
    return f"See `changeover {name} --help`."
