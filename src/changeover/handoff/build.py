"""Building a handoff: extract, redact, select, render. No model is called."""

import time
from collections.abc import Iterator
from functools import cached_property
from itertools import chain

from changeover.agents.engine.folders import working_folder
from changeover.agents.registry import agent_named
from changeover.config.schema import MIN_BUDGET_TOKENS
from changeover.core.errors import WrongCallError
from changeover.core.tasks import Session, Task
from changeover.handoff.diffs import shortened_diff
from changeover.handoff.facts import Facts, gather_facts
from changeover.handoff.git import read_repository
from changeover.handoff.history import read_history, turns_since
from changeover.handoff.quoting import BYTES_PER_TOKEN, line
from changeover.handoff.render import Frame, render
from changeover.handoff.sections import essential_sections, further_sections
from changeover.handoff.withholding import withhold_denied
from changeover.memory.denied_files import DeniedFiles, working_in
from changeover.project.workspace import Workspace
from changeover.redaction.known_secrets import env_files, learn_secrets
from changeover.state.notes import notes_for

_MEMORY_TOKENS = 1000


class Handoff:
    """What was known of a task at one moment. `facts` and `repository` are raw; the rest is redacted."""

    def __init__(
        self,
        workspace: Workspace,
        task: Task,
        reason: str,
        target: str | None,
        request: str | None,
        room: int,
    ) -> None:
        settings = workspace.config.handoff_extraction
        self.task, self.target = task, target
        self.built_at = time.time()
        # Taken before reading, so that a session which grows meanwhile counts as having moved on.
        self.modified_at = [agent_named(s.agent).transcripts.modified_at(s) for s in task.sessions]
        self._room, self._has_request = room, request is not None
        self._history = read_history(task, request)
        self._folder = working_folder(task) or workspace.folder
        here = working_in(workspace, self._folder)
        self._root, self._walls = here.root, DeniedFiles(workspace, task, here.folder)
        self.facts = gather_facts(self._history.turns, here.root)
        began_at = next((turn.at for turn in self._history.turns if turn.at), self.built_at)
        self.notes = notes_for(workspace.layout, task.id, began_at)
        self.repository = read_repository(
            here.root,
            with_diff=settings.include_git_diff,
            edited=self.facts.edits,
            since=began_at,
            is_denied=self._walls.hides if self._walls else None,
        )
        diff = self.repository.diff if self.repository else ""
        env_texts = chain.from_iterable(map(env_files, dict.fromkeys([workspace.root, here.root])))
        # Each call reads only so much, and long outputs must not use up what the shown texts need.
        learn_secrets(self._history.unshown)
        learn_secrets(chain(env_texts, _raw_texts(self.facts), [diff]))
        withhold_denied(self.facts, self._walls)
        self.reason = line(reason, 300)
        self._diff = diff and shortened_diff(diff, self.facts.edits, min(settings.max_diff_chars, room))
        self.passages = _passages(here, task, self._walls, self.facts)

    @cached_property
    def prompt(self) -> str:
        return self._render(self.facts, Frame(self._occasion, self._history.gaps))

    def for_delivery(self, resuming: Session | None) -> str:
        """Without a held request, which follows verbatim. To a resumed session, only what it has not seen."""
        since = turns_since(self._history.turns, resuming) if resuming else 0
        if not since:
            frame = Frame(self._occasion, self._history.gaps, self._has_request)
            return self._render(self.facts, frame) if self._has_request else self.prompt
        occasion = (
            f"You worked on it earlier in this conversation. This is what happened since. {self._occasion}"
        )
        facts = gather_facts(self._history.turns, self._root, since)
        withhold_denied(facts, self._walls)
        return self._render(facts, Frame(occasion, self._history.gaps, self._has_request), resuming)

    @property
    def _occasion(self) -> str:
        models = dict.fromkeys(leg.model for leg in self.task.legs)
        worked = f"So far it was with {line(', '.join(models), 100)}. " if models else ""
        where = f"The work is in the folder `{line(self._folder, 500)}`."
        return f"{worked}Why it comes to you: {self.reason.rstrip('.')}. {where}"

    def _render(self, facts: Facts, frame: Frame, reader: Session | None = None) -> str:
        ended_jobs = _ended_jobs(self.task, reader)
        essential = essential_sections(facts, self.notes, self.repository, ended_jobs, self._room)
        further = further_sections(facts, self._diff, self.passages, self._room)
        return render(facts, essential, further, frame, self._room)


def build_handoff(
    workspace: Workspace,
    task: Task,
    *,
    reason: str,
    target: str | None = None,
    request: str | None = None,
    budget_tokens: int | None = None,
) -> Handoff:
    """`request` is a held prompt that no transcript has yet. It becomes the open request."""
    if budget_tokens is None:
        budget_tokens = workspace.config.handoff_extraction.budget_tokens
    if budget_tokens < MIN_BUDGET_TOKENS:
        raise WrongCallError(
            f"No handoff fits in {budget_tokens} tokens. Give it a budget of at least {MIN_BUDGET_TOKENS}."
        )
    return Handoff(workspace, task, reason, target, request, budget_tokens * BYTES_PER_TOKEN)


def _ended_jobs(task: Task, reader: Session | None) -> list[str]:
    """Those that `reader` has not heard of. Its own ended after it had left, so its last leg counts."""
    own_legs = (index for index, leg in enumerate(task.legs) if reader and leg.session == reader)
    unseen = task.legs[max(own_legs, default=0) :]
    return list(dict.fromkeys(job for leg in unseen for job in leg.ended_jobs))


def _raw_texts(facts: Facts) -> Iterator[str]:
    for request in facts.requests:
        yield from (request.text or "", *(aside.text for aside in request.asides))
    for attempt in reversed(facts.attempts):
        yield from (attempt.failure.command, attempt.failure.output, attempt.failure.conclusion)
    yield from (*facts.last_words, *facts.decisions, *(call.subject for call in facts.cut_offs))
    yield from (plan.text for plan, _ in facts.plans)
    yield from facts.summary[:1] if facts.summary else ()


def _passages(workspace: Workspace, task: Task, walls: DeniedFiles, facts: Facts) -> list[tuple[str, str]]:
    """The sources and texts of the memory that best matches the task."""
    texts = [request.text for request in facts.requests if request.text]
    query = " ".join(line(text, 500) for text in dict.fromkeys([*texts[-1:], *texts[:1]]))
    try:
        from changeover.memory.for_handoff import relevant_passages

        passages = relevant_passages(workspace, task, query, _MEMORY_TOKENS, walls)
        return [(passage.source, passage.text) for passage in passages]
    except Exception as error:  # a handoff is worth more than the memory in it
        from changeover.state.faults import log_fault

        log_fault("handoff memory", error)
        return []
