"""Builds a handoff from a task's transcripts, its notes and git. No model is called."""

import time
from collections.abc import Iterator
from functools import cached_property
from itertools import chain

from msgspec import Struct

from changeover.agents.engine.folders import recorded_folder, working_folder
from changeover.agents.engine.writing import COPIED, marked
from changeover.agents.registry import agent_named
from changeover.config.schema import MIN_BUDGET_TOKENS
from changeover.core.errors import WrongCallError
from changeover.core.events import Call, Mention, Picture, UserCommand
from changeover.core.tasks import Session, Task
from changeover.handoff import outline
from changeover.handoff.abridging import first_lines
from changeover.handoff.budget import Claim, Piece
from changeover.handoff.diffs import shortened_diff
from changeover.handoff.git import read_repository
from changeover.handoff.history import as_typed, first_unseen_turn, read_history, unanswered_prompts
from changeover.handoff.quoting import BYTES_PER_TOKEN, excerpt, line
from changeover.handoff.records import RECORD_BYTES, record_file
from changeover.handoff.render import DIFF, MEMORY, NOTES, STEPS, Draft, Frame, draft
from changeover.handoff.requests import Request, pictures_in, requests_in, standing_goal, unseen
from changeover.handoff.standing import STATE, State, state_claims, state_of
from changeover.handoff.story import Story
from changeover.handoff.turns import RESULT_CHARS, TURNS_WITH_REPLIES
from changeover.handoff.words import messages_in
from changeover.memory.denied_files import DeniedFiles
from changeover.project.workspace import Workspace
from changeover.redaction.known_secrets import env_files, learn_secrets
from changeover.state.notes import current_entries, notes_for

_MEMORY_TOKENS = 1000


class Conversation(Struct, frozen=True):
    """A handoff in two parts, for a session that we write. Both are redacted, and they share one budget."""

    exchanges: list[tuple[str, str]]
    """Each earlier prompt with its reply, oldest first, and neither empty. There may be none.

    Write all of them, unchanged, as the session's first turns. They are `marked`, so that a later handoff
    knows that they are not new words of the user's.
    """
    rest: str
    """The handoff without them, to be delivered as `for_delivery`'s text is."""


class Handoff:
    """What was known of a task at one moment.

    `requests`, `state`, `repository` and `prompt_to_send` are raw. All other text is redacted.
    """

    def __init__(
        self,
        workspace: Workspace,
        task: Task,
        reason: str,
        target: str | None,
        request: str | None,
        room: int,
        is_stored: bool,
    ) -> None:
        settings = workspace.config.handoff_extraction
        self.task, self.target = task, target
        self.built_at = time.time()
        # Taken before reading, so that a session which grows meanwhile counts as having moved on.
        self.modified_at = [agent_named(s.agent).transcripts.modified_at(s) for s in task.sessions]
        self.record_file = record_file(workspace.layout, task.id) if is_stored else None
        self._room, self._held = room, request
        self._history = read_history(task, request)
        turns = self._history.turns
        folder = working_folder(task)
        self._folder, self._is_on_disk = folder or workspace.folder, folder is not None
        here = Workspace(self._folder, like=workspace)
        self._root, self._denied = here.root, DeniedFiles(workspace, task, here.folder)
        self.requests, self._goal = requests_in(turns), standing_goal(turns)
        self.state = state_of(self.requests, here.root, self._denied, is_on_disk=self._is_on_disk)
        began_at = next((turn.at for turn in turns if turn.at), self.built_at)
        self.notes = notes_for(workspace.layout, task.id, began_at)
        self.repository = read_repository(
            here.root,
            with_diff=settings.include_git_diff,
            edited=self.state.edits,
            since=began_at,
            is_denied=self._denied.hides if self._denied else None,
        )
        diff = self.repository.diff if self.repository else ""
        env_texts = chain.from_iterable(map(env_files, dict.fromkeys([workspace.root, here.root])))
        # Each call has its own limit on what it reads, so long outputs cannot use up that of other texts.
        learn_secrets(self._history.unshown)
        learn_secrets(_outputs(self.requests))
        learn_secrets(chain(env_texts, _said(self.requests), [diff]))
        self.reason = line(reason, 300)
        self._diff = diff and shortened_diff(diff, self.state.edits, min(settings.max_diff_chars, room))
        self.passages = _passages(here, task, self._denied, self.requests)
        self.story = Story(self.requests, here.root, self._denied, room)

    @cached_property
    def prompt(self) -> str:
        """The handoff as it is printed and stored, with every open request in it."""
        return self._stored.text()

    @cached_property
    def record(self) -> str | None:
        """The handoff with room for all, if `prompt` left something out."""
        if not (self._stored.notice and self.record_file):
            return None
        frame = Frame(self._occasion, self._history.gaps, None, self._goal is not None)
        story = self.story.with_room(RECORD_BYTES)
        claims = [claim for claim in self._claims(self.state, story, None, RECORD_BYTES) if claim.title]
        return draft(self.requests, messages_in(self.requests), claims, frame, RECORD_BYTES).text()

    @property
    def open_requests(self) -> list[str]:
        """The text of each open request, oldest first. A goal that is not yet met counts as one."""
        texts = [text for request in self.requests if request.is_open for text in request.texts]
        if self._goal and not any(self._goal in text for text in texts):
            texts.insert(0, self._goal)
        return [excerpt(text, max(self._room // len(texts), 100)) for text in texts]

    def prompt_to_send(self, held: str | None) -> str | None:
        """What must follow the handoff at the launch, exactly as typed and so NOT redacted.

        That is the user's last prompts, if no model has responded to them. `held` is the prompt that the
        supervisor holds, and it is in the result once. `for_delivery` and `as_conversation` leave these out.
        """
        return self._as_typed if held in (None, self._held) else held

    def for_delivery(self, resuming: Session | None) -> str:
        """The text for a launch. To a resumed session, it tells only what that has not seen."""
        is_same = self._as_typed is None and resuming is None
        return self.prompt if is_same else self._draft(self._room, resuming, is_launch=True).text()

    def as_conversation(self) -> Conversation:
        """What `for_delivery(None)` tells, with the earlier requests and their replies taken out of it."""
        overhead = len(COPIED + outline.COPIED_NOTE) + 10
        whole = self._draft(self._room - overhead, None, is_launch=True)
        exchanges, places = whole.exchanges()
        if exchanges:
            whole.head += f"{outline.COPIED_NOTE}\n"
        return Conversation(marked(exchanges), whole.text(without=places))

    def images(self, resuming: Session | None = None) -> list[Picture]:
        return pictures_in(self.requests, resuming)

    @cached_property
    def _as_typed(self) -> str | None:
        return as_typed(self._history.turns, self._held)

    @cached_property
    def _stored(self) -> Draft:
        return self._draft(self._room, None, is_launch=False)

    @cached_property
    def _occasion(self) -> str:
        """The sentences that say who had the task, why it moves, and where the work is."""
        models = dict.fromkeys(leg.model for leg in self.task.legs)
        worked = f"So far the task was with {line(', '.join(models), 100)}. " if models else ""
        where = f"The work is in the folder `{line(self._folder, 500)}`"
        if self.repository and self.repository.branch:
            where += f", on the branch `{line(self.repository.branch, 100).replace('`', '')}`"
        if not self._is_on_disk and (gone := recorded_folder(self.task)):
            where += f". The steps were taken in `{line(gone, 500).replace('`', '')}`, which is not here"
        return f"{worked}Why it comes to you: {self.reason.rstrip('.')}. {where}."

    def _draft(self, room: int, reader: Session | None, *, is_launch: bool) -> Draft:
        """Choose the pieces of a handoff. If `reader` is a resumed session, leave out what it has seen."""
        requests, state, story, turns = self.requests, self.state, self.story, self._history.turns
        frame = Frame(self._occasion, self._history.gaps, self.record_file, self._goal is not None)
        if reader and (since := first_unseen_turn(turns, reader)):
            requests = unseen(requests, turns[:since])
            state = state_of(requests, self._root, self._denied, is_on_disk=self._is_on_disk)
            story = Story(requests, self._root, self._denied, room)
            earlier = "You worked on it earlier in this conversation. This is what happened since."
            frame.occasion = f"{earlier} {frame.occasion}"
        if is_launch and self._as_typed is not None:
            frame.following = [*unanswered_prompts(turns), self._as_typed]
        frame.has_lost_steps, frame.has_cut_offs = story.has_lost_steps, bool(state.cut_offs)
        return draft(requests, messages_in(requests), self._claims(state, story, reader, room), frame, room)

    def _claims(self, state: State, story: Story, reader: Session | None, room: int) -> list[Claim]:
        """All claims on the budget after the user's words, in order of precedence."""
        goal = Piece((STATE, -1), "goal", excerpt(self._goal or "", room), "The goal, which is not yet met")
        noted = [
            f"{kind.capitalize()}: {line(text, RESULT_CHARS)}" for kind, text in current_entries(self.notes)
        ]
        notes = Piece((NOTES,), "notes", "\n".join(reversed(noted)), "Newest first", first_lines)
        memory = (
            Piece((MEMORY, index), "memory", f"{line(source, 200)}\n{text}")
            for index, (source, text) in enumerate(self.passages)
        )
        return [
            Claim("notes", 0.05, [goal, notes]),
            Claim("the procedure", 0.12, story.procedures()),
            *state_claims(state, story, self.repository, _ended_jobs(self.task, reader), room),
            Claim(STEPS, 0.2, story.log()),
            Claim("the last reply", 0.12, story.last_reply()),
            Claim("the user's own commands", 0.04, story.users_commands()),
            Claim("subagents' reports", 0.05, story.reports()),
            Claim("the plan", 0.06, story.plans()),
            Claim("dead ends", 0.08, story.dead_ends()),
            Claim("the summary", 0.05, story.summary()),
            Claim("the diff", 0.04, [Piece((DIFF,), "diff", self._diff)]),
            Claim("older replies", 0.02, story.older_replies()),
            Claim("", 0.02, memory),
            Claim("", 0, story.longer_results()),
            Claim("", 0, story.older_remarks()),
        ]


def build_handoff(
    workspace: Workspace,
    task: Task,
    *,
    reason: str,
    target: str | None = None,
    request: str | None = None,
    budget_tokens: int | None = None,
    is_stored: bool = True,
) -> Handoff:
    """Read the task's transcripts, notes and repository, and return its handoff. Nothing is stored.

    `request` is a held prompt that no transcript has yet. It becomes an open request. `is_stored` is false
    for a handoff that is only printed, and so has no record file to name.
    """
    if budget_tokens is None:
        budget_tokens = workspace.config.handoff_extraction.budget_tokens
    if budget_tokens < MIN_BUDGET_TOKENS:
        raise WrongCallError(
            f"No handoff fits in {budget_tokens} tokens. Give it a budget of at least {MIN_BUDGET_TOKENS}."
        )
    return Handoff(workspace, task, reason, target, request, budget_tokens * BYTES_PER_TOKEN, is_stored)


def _ended_jobs(task: Task, reader: Session | None) -> list[str]:
    """List the background jobs that ended with an agent, and that `reader` has not heard of.

    Its own jobs ended after it had left, so those of its last leg are included.
    """
    own_legs = (index for index, leg in enumerate(task.legs) if reader and leg.session == reader)
    unseen = task.legs[max(own_legs, default=0) :]
    return list(dict.fromkeys(job for leg in unseen for job in leg.ended_jobs))


def _outputs(requests: list[Request]) -> Iterator[str]:
    """The results that a handoff may show, newest first."""
    for request in requests[: -TURNS_WITH_REPLIES - 1 : -1]:
        for turn in reversed(request.turns):
            dead_ends = (step for steps in turn.dead_ends for step in steps.values())
            for step in chain(reversed(turn.steps), dead_ends):
                if type(step) is not Call or step.kind in ("read", "edit"):
                    continue
                if request.is_current or step.outcome in ("failed", "declined"):
                    yield step.output


def _said(requests: list[Request]) -> Iterator[str]:
    """The user's words, plans and summaries, and the latest remarks. Newest first."""
    for request in requests[: -TURNS_WITH_REPLIES - 1 : -1]:
        yield request.text or ""
        for turn in request.turns:
            marks = (mark for _, mark in turn.landmarks)
            yield from (mark.text for mark in marks if not isinstance(mark, Mention | UserCommand))
            if request.is_current or request is requests[-1]:
                yield from (step.text for step in turn.steps if not isinstance(step, Call))


def _passages(
    workspace: Workspace, task: Task, denied: DeniedFiles, requests: list[Request]
) -> list[tuple[str, str]]:
    """The sources and texts of the memory that best matches the task."""
    texts = [request.text for request in (*requests[:2], *requests[-1:]) if request.text]
    query = " ".join(line(text, 500) for text in dict.fromkeys([*texts[-1:], *texts[:1]]))
    try:
        from changeover.memory.for_handoff import relevant_passages

        passages = relevant_passages(workspace, task, query, _MEMORY_TOKENS, denied)
        return [(passage.source, passage.text) for passage in passages]
    except Exception as error:  # A fault in recall must not cost the user the handoff.
        from changeover.state.faults import log_fault

        log_fault("handoff memory", error)
        return []
