"""What `init` and `uninstall` would do, worked out in full before anything is written."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from changeover.agents.engine.setup import Job
from changeover.agents.registry import AGENT_NAMES
from changeover.core.errors import UserError
from changeover.install.document import MAX_SETTINGS_BYTES
from changeover.install.draft import Draft, mentions_us
from changeover.install.jobs import Call, calls_for
from changeover.install.places import Place, is_home_folder
from changeover.install.receipts import Receipt, digest, load_receipts


class Change(NamedTuple):
    path: str
    before: str | None
    after: str | None
    """None is no file."""
    diff: list[str]


@dataclass
class Plan:
    changes: list[Change] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    receipts: list[Receipt] = field(default_factory=list)
    spent_receipts: list[Receipt] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    """Jobs that could not be listed. They hold up nothing else."""


def plan_init(accounts: list[Place], root: str, *, for_project: bool) -> Plan:
    if for_project and is_home_folder(root):
        raise UserError("Your home folder is no project. Go to one, or leave out --project.")
    if for_project:
        everywhere = [place for place in accounts if has_our_entries(place)]
        projects = [place._replace(project=root) for place in accounts]
    else:
        everywhere = accounts
        agents = {place.agent_name for place in accounts}
        projects = [p for p in installed_places(accounts, root) if p.project and p.agent_name in agents]
    covered = {place.agent_name for place in everywhere}
    # An agent that would run both the user's hook and the project's gets only the user's.
    wanted = dict.fromkeys(everywhere, True) | {
        place: place.is_possible()
        and (place.agent_name not in covered or all(hooks.merges_twins for hooks in place.hooks()))
        for place in projects
    }
    plan = _plan(wanted)
    for place in projects:
        if not place.edits():
            plan.notes.append(
                f"{place.agent.title} reads no hooks from here. Plain `changeover init` covers it."
            )
        elif place.is_possible() and not wanted[place]:
            plan.notes.append(f"{place.title} is covered by the hooks in your own settings.")
    return plan


def plan_uninstall(places: Iterable[Place]) -> Plan:
    return _plan(dict.fromkeys(places, False))


def installed_places(accounts: Iterable[Place], root: str) -> list[Place]:
    """Those on record, and those found in these accounts and this project, as the record may be gone."""
    recorded = [
        place
        for receipt in load_receipts().values()
        for place in receipt.places
        if place.agent_name in AGENT_NAMES
    ]
    nearby = [place for account in accounts for place in account.with_project(root)]
    return list(dict.fromkeys([*filter(has_our_entries, nearby), *recorded]))


def has_our_entries(place: Place) -> bool:
    """Looks at the bytes first, so that a broken file that we never touched stops nothing."""
    paths = [path for path in place.paths() if not place.project or path.startswith(place.project)]
    if not any(map(_mentions_us, paths)):
        return False
    draft = Draft()
    try:
        draft.set(place, wanted=False)
    except UserError:
        return True
    return bool(draft.changed_paths())


def _mentions_us(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, encoding="utf-8", errors="replace") as file:
        return mentions_us(file.read(MAX_SETTINGS_BYTES))


def _plan(wanted: Mapping[Place, bool]) -> Plan:
    receipts = load_receipts()
    draft, without_us, plan = Draft(), Draft(), Plan()
    for place, is_wanted in wanted.items():
        draft.set(place, wanted=is_wanted)
        without_us.set(place, wanted=False)
    for path, places in draft.places.items():
        before, after, receipt = draft.before[path], draft.after[path], receipts.get(path)
        original = _original(before, without_us.after[path], receipt)
        users = dict.fromkeys(receipt.places if receipt else [], True) | places
        remaining = [place for place, is_wanted in users.items() if is_wanted]
        if not remaining:
            after = original
            plan.spent_receipts += [receipt] if receipt else []
        elif after is not None and (after != before or remaining != (receipt and receipt.places)):
            # `without_us` still has the entries of places that this plan does not cover.
            is_original = users.keys() <= wanted.keys() or _is_as_left(before, receipt)
            made = [*(receipt.made_folders if receipt else []), *_missing_folders(path)]
            plan.receipts.append(
                Receipt(path, remaining, original, digest(after) if is_original else None, made)
            )
        if after != before:
            plan.changes.append(Change(path, before, after, draft.diffs[path]))
    for place, is_wanted in wanted.items():
        _plan_jobs(plan, place, is_wanted)
    return plan


def _original(text: str | None, stripped: str | None, receipt: Receipt | None) -> str | None:
    """The file without our entries: the very bytes from before if nobody has changed it since."""
    if receipt and _is_as_left(text, receipt):
        return receipt.original
    is_blank = "".join((stripped or "").split()) in ("", "{}")
    return None if receipt and receipt.original is None and is_blank else stripped


def _is_as_left(text: str | None, receipt: Receipt | None) -> bool:
    return receipt is not None and text is not None and digest(text) == receipt.written


def _missing_folders(path: str) -> list[str]:
    folder = os.path.dirname(path)
    return [] if os.path.exists(folder) else [folder, *_missing_folders(folder)]


def _plan_jobs(plan: Plan, place: Place, wanted: bool) -> None:
    for edit in place.edits():
        if isinstance(edit, Job):
            try:
                plan.calls += calls_for(place, edit, wanted=wanted)
            except UserError as error:
                plan.failures.append(f"{place.title}: {edit.title} was skipped. {error}")
