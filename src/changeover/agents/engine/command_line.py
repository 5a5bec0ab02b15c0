"""An agent's command line as data, and the invocation that follows from it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

from changeover.agents.engine.arguments import option_value, split_option
from changeover.agents.engine.formats import Format
from changeover.agents.engine.launching import Delivery, Invocation, Launch, Permissions
from changeover.agents.engine.prompts import (
    arrival_test,
    as_argument,
    backup_prompt,
    pointer_prompt,
    whole_prompt,
)
from changeover.core.errors import UserError

Words = str
"""Arguments, or the spellings of options, with spaces between them."""


class Pipe(Struct, frozen=True, kw_only=True):
    """What a CLI does with piped input when it is also given a prompt."""

    joined: str = "{prompt}\n\n{piped}"
    """The two as one text. `{lines}` is what was piped, with a line break at its end."""
    patience_seconds: float | None = None
    """How long it waits for the first of it. None is for ever."""
    is_read_on_resume: bool = True
    opens_interface: bool = False
    """Whether it still opens its interface if it can draw on a terminal."""


class CommandLine(Struct, frozen=True, kw_only=True):
    """What a CLI's `--help` says. Where a field lists an option's spellings, we write the first."""

    valued: Words = ""
    """Every option that takes one value. An option that is in none of these three lists is a flag."""
    optionally_valued: Words = ""
    """Those that take the next word as their value unless it is an option."""
    list_valued: Words = ""
    """Those that take every word up to the next option."""
    flags: Words = ""
    """The flags that no other field names. After an unknown one, a word may be its value or the prompt."""
    subcommands: Words = ""
    """Those that start no session, such as `login`."""
    informational: Words = "--version"
    """Options with which it starts no session."""
    cannot_move: Sequence[Words] = ()
    """Each an option, or one with its value, whose work could not be followed or go on in another agent."""

    joins_words: bool = False
    """Whether several bare words are one prompt."""
    takes_folder: bool = False
    """Whether a bare word can name the folder in which its interface opens."""
    file_prefix: str = ""
    """Marks a bare word as a file to attach to the first prompt."""
    pipe: Pipe | None = None
    """None if it leaves its standard input alone when it has a prompt."""

    model: Words = ""
    resume: Words = ""
    """Takes the id of the session to go on with."""
    new_session: Words = ""
    """Takes the id that a new session is to have."""
    continue_latest: Words = ""
    latest_ids: Sequence[str] = ()
    """Values of `resume` that mean the latest session. An empty one stands for no value."""
    first_launch_only: Words = ""
    """Other options that say how the work begins, such as in a new worktree. Later launches drop them."""

    permission_options: Words = ""
    """The user's options that `--permissions` replaces."""
    permissions: Mapping[Permissions, Words] = {}
    """The arguments for each level. A launch at a level that is missing is refused."""
    read_only_when: Sequence[Words] = ()
    """Each a flag, or an option and its value, that keeps the agent read-only for as long as it runs."""

    print_mode: Words = ""
    """The options with which a user asks for a headless run."""
    output_format: Words = ""
    formats: Mapping[str, Format] = field(default_factory=lambda: {"text": Format()})
    """By the value of `output_format`, or by its name if it is a flag. The first is the default."""
    answer_file: Words = ""
    """Takes a file to write the answer to."""
    headless_command: Words = ""
    """The subcommand that starts a headless run, if that takes one."""
    headless_aliases: Words = ""
    headless_arguments: Words = ""
    """What we pass to a headless run, in place of the user's `print_mode` and `output_format`."""
    terminal_only: Words = ""
    """Options that a headless run rejects."""

    prompt_option: Words = ""
    """Takes the opening prompt in a terminal. Without one, the prompt is the last argument, after `--`."""
    headless_prompt: Literal["stdin", "argument"] = "stdin"
    """How a headless run takes its prompt. An argument is the value of `print_mode`, if that takes one."""
    image_argument: str = ""
    """Attaches an image to the opening prompt, with `{}` for the path of its file."""
    brings_hooks: bool = False
    """Whether the launcher gives every launch our hooks. In a terminal, they then deliver the handoff."""

    def takes_value(self, option: str) -> bool:
        return option in f"{self.valued} {self.optionally_valued} {self.list_valued}".split()

    def is_flag(self, option: str) -> bool:
        of_session = (self.continue_latest, self.first_launch_only, self.permission_options)
        of_mode = (self.print_mode, self.output_format, self.headless_command, self.headless_aliases)
        others = (self.flags, self.informational, self.terminal_only, *self.cannot_move)
        return option in " ".join((*of_session, *of_mode, *others)).split() and not self.takes_value(option)

    def knows(self, option: str) -> bool:
        return self.is_flag(option) or self.takes_value(option)

    def parse(self, args: Sequence[str]) -> Iterator[tuple[str, Sequence[str]]]:
        """Yield each option's name with the words that spell it and its values. Other words come singly."""
        start = 0
        while start < len(args):
            word, end = args[start], start + 1
            name = word.partition("=")[0]
            if word in self.valued.split():
                end += 1
            elif self.takes_value(word):
                last = len(args) if word in self.list_valued.split() else min(end + 1, len(args))
                end = next((index for index in range(end, last) if args[index].startswith("-")), last)
            elif not self.takes_value(name) and self.takes_value(short := split_option(word)[0]):
                name = short  # Its value is attached, as in `-mbig`.
            yield name, args[start:end]
            start = end

    def without(self, args: Sequence[str], *options: Words) -> list[str]:
        """Drop these options from `args`, each with its values."""
        names = " ".join(options).split()
        return [word for name, words in self.parse(args) if name not in names for word in words]

    def only(self, args: Sequence[str], *options: Words) -> list[str]:
        """Keep only these options of `args`, each with its values."""
        names = " ".join(options).split()
        return [word for name, words in self.parse(args) if name in names for word in words]

    def has(self, args: Sequence[str], *options: Words) -> bool:
        return bool(self.only(args, *options))

    def opening_options(self, args: Sequence[str]) -> list[str]:
        """The names of those of `args` that say how a new session begins."""
        options = f"{self.new_session} {self.first_launch_only}".split()
        return [name for name, _ in self.parse(args) if name in options or self._is_attachment(name)]

    def values(self, args: Sequence[str], *options: Words) -> list[str]:
        """Every value that `args` give to any of these options, in order. A flag's is empty."""
        names, found = " ".join(options).split(), []
        for name, (first, *rest) in self.parse(args):
            if name in names:
                are_apart = first == name and self.takes_value(name)
                found += rest if are_apart else [first.removeprefix(name).removeprefix("=")]
        return found

    def arguments(self, launch: Launch) -> list[str]:
        """The user's arguments, edited for this launch's model, session, permissions and mode."""
        args = self._with_session(self._with_model(launch), launch)
        if launch.headless:
            ours = (word for word in self._headless_arguments(launch) if word.startswith("--"))
            args = self.without(args, self.output_format, self.terminal_only, *ours)
            # An option that holds a prompt of the user's can stay beside one that we pipe.
            if self.headless_prompt != "stdin" or not any(map(self.takes_value, self.print_mode.split())):
                args = self.without(args, self.print_mode)
        if launch.permissions is None:
            return args
        if launch.permissions not in self.permissions:
            name, level = launch.model.name, launch.permissions
            raise UserError(f"{name} cannot be held to `{level}` permissions. Use another model.")
        return self.without(args, self.permission_options) + self.permissions[launch.permissions].split()

    def invocation(self, launch: Launch, args: Sequence[str], delivery: Delivery | None = None) -> Invocation:
        """Put together the command that starts the agent with `args`, which come from `arguments`."""
        delivery = delivery or self._usual_delivery(launch)
        images = map(self.image_argument.format, launch.deliver_images() if self.image_argument else ())
        words = [*args, *images, *delivery.args]
        if launch.headless:
            words = [*self.headless_command.split(), *self._headless_arguments(launch), *words]
        if delivery.prompt:
            words += ["--", delivery.prompt]
        new_ids = self.values(args, self.new_session)
        return Invocation(
            argv=[launch.executable, *words],
            env=delivery.env,
            stdin=delivery.stdin,
            hooks="launched" if self.brings_hooks else None,
            hook_context=delivery.hook_context,
            has_arrived=delivery.has_arrived,
            session_id=launch.resume.id if launch.resume else next(reversed(new_ids), None),
            stays_read_only=any(has_setting(args, setting) for setting in self.read_only_when),
        )

    def _headless_arguments(self, launch: Launch) -> list[str]:
        asked = self.formats[launch.output_format].arguments if launch.output_format else None
        return (self.headless_arguments if asked is None else asked).split()

    def _is_attachment(self, word: str) -> bool:
        return bool(self.file_prefix) and word.startswith(self.file_prefix)

    def _with_model(self, launch: Launch) -> list[str]:
        """A model that the user's arguments name outranks the config's."""
        model_id = launch.local.name if launch.local else launch.model.model_id
        if not (self.model and model_id) or self.values(launch.args, self.model):
            return list(launch.args)
        return [*launch.args, self.model.split()[0], model_id]

    def _with_session(self, args: list[str], launch: Launch) -> list[str]:
        rest = self.without(args, self.resume, self.continue_latest, *self.opening_options(args))
        if launch.resume:
            return [*rest, self.resume.split()[0], launch.resume.id] if self.resume else rest
        if rest != args and not launch.handoff:
            return args  # The user has said how the session opens.
        if not self.new_session:
            return rest
        import uuid  # It is slow to import, and every command loads the agents that are one file.

        return [*rest, self.new_session.split()[0], str(uuid.uuid4())]

    def _usual_delivery(self, launch: Launch) -> Delivery:
        """Use a pipe if the agent reads one, or else our hook, or else a prompt with the handoff's path."""
        if launch.headless and self.headless_prompt == "stdin":
            return Delivery(stdin=whole_prompt(launch))
        if self.brings_hooks and launch.handoff:
            opening = self._in_arguments(launch, backup_prompt(launch))
            return replace(opening, hook_context=launch.delivery, has_arrived=arrival_test(launch.handoff))
        return self._in_arguments(launch, as_argument(launch, pointer_prompt(launch)))

    def _in_arguments(self, launch: Launch, prompt: str | None) -> Delivery:
        if not prompt:
            return Delivery()
        options = (self.print_mode if launch.headless else self.prompt_option).split()
        if options and self.takes_value(options[0]):
            return Delivery(args=[f"{options[0]}={prompt}"])
        # Some CLIs run a prompt such as `update` as a subcommand even after `--`. A space prevents that.
        return Delivery(prompt=prompt if " " in prompt else f"{prompt} ")


def has_setting(args: Sequence[str], setting: Words) -> bool:
    """Whether `args` have `setting`: an option, or an option and its value."""
    option, _, value = setting.partition(" ")
    if value:
        return option_value(args, option) == value
    return any(word.partition("=")[0] == option for word in args)
