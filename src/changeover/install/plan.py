"""Plans what `init` and `uninstall` will do, in full, and then carries it out.

A receipt records what was done to each file, so that `uninstall` can restore it byte for byte.
"""

import hashlib
import os
import stat
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import msgspec

from changeover.agents.engine.installation import Job
from changeover.agents.registry import AGENT_NAMES
from changeover.core.errors import UserError
from changeover.install.document import MAX_SETTINGS_BYTES, read_settings
from changeover.install.edits import PendingEdits, mentions_us
from changeover.install.scopes import Call, Scope, calls_for, is_home_folder
from changeover.project.workspace import Workspace
from changeover.state import layout
from changeover.state.layout import backups_folder, is_unique_name, receipts_folder, unique_name
from changeover.system import files
from changeover.system.locks import Lock


class Receipt(msgspec.Struct, frozen=True):
    """What `init` did to one file."""

    path: str
    scopes: list[Scope] = msgspec.field(name="places")
    original: str | None
    """The file without our entries. None if we made it."""
    written: str | None
    """The digest of the file as we left it. `original` may be put back only while that still matches."""
    made_folders: list[str]


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def load_receipts() -> dict[str, Receipt]:
    paths = (os.path.join(receipts_folder(), name) for name in files.list_folder(receipts_folder()))
    found = (
        files.load_document(path, _receipt_from)
        for path in paths
        if is_unique_name(path.removesuffix(".json"))
    )
    return {receipt.path: receipt for receipt in found if receipt}


def _receipt_from(fields: dict[str, Any]) -> Receipt:
    """Read a receipt. A scope is stored as a list, and items that a later release adds are ignored."""
    scopes = [scope[: len(Scope._fields)] for scope in fields["places"]]
    return msgspec.convert(fields | {"places": scopes}, Receipt)


def save_receipt(receipt: Receipt) -> None:
    files.save_document(_receipt_file(receipt.path), msgspec.to_builtins(receipt), durable=True)


def drop_receipt(path: str) -> None:
    files.remove(_receipt_file(path))


def back_up(path: str, text: str) -> None:
    """Save a private copy of a file. The same content is saved only once."""
    name = unique_name(path + digest(text), os.path.basename(path))
    files.write_atomically(os.path.join(backups_folder(), f"{name}.bak"), text, durable=True)


def _receipt_file(path: str) -> str:
    return os.path.join(receipts_folder(), f"{unique_name(path)}.json")


class Change(msgspec.Struct, frozen=True):
    path: str
    before: str | None
    after: str | None
    """Here and in `before`, None means that there is no file."""
    diff: list[str]


class Plan(msgspec.Struct):
    changes: list[Change] = []
    calls: list[Call] = []
    receipts: list[Receipt] = []
    obsolete_receipts: list[Receipt] = []
    notes: list[str] = []
    failures: list[str] = []
    """Jobs that could not be listed. They hold up nothing else."""


def accounts_to_cover(found: list[Scope], workspace: Workspace) -> tuple[list[Scope], list[str]]:
    """Choose the accounts that `init` covers, and return them with a note about any others.

    One outside the chain is covered only if it has our hooks already, because stale ones would fail.
    """
    covered = [account for account in found if account.is_in_chain(workspace) or has_our_entries(account)]
    others = [account.title for account in found if account not in covered]
    verb, subject = ("is", "it") if len(others) == 1 else ("are", "they")
    note = f"{', '.join(others)} {verb} not in your chain, so {subject} {verb} left alone."
    return covered, [note] if others else []


def plan_init(accounts: list[Scope], root: str, *, for_project: bool) -> Plan:
    """Plan the hooks for these accounts, either for every project or for the one at `root`."""
    if for_project and is_home_folder(root):
        raise UserError("Your home folder is no project. Go to one, or leave out --project.")
    if for_project:
        everywhere = [scope for scope in accounts if has_our_entries(scope)]
        projects = [scope._replace(project=root) for scope in accounts]
    else:
        everywhere = accounts
        agents = {scope.agent_name for scope in accounts}
        projects = [p for p in installed_scopes(accounts, root) if p.project and p.agent_name in agents]
    covered = {scope.agent_name for scope in everywhere}
    # An agent that would run both the user's hook and the project's gets only the user's.
    wanted = dict.fromkeys(everywhere, True) | {
        scope: scope.is_possible()
        and (scope.agent_name not in covered or all(hooks.merges_twins for hooks in scope.hooks()))
        for scope in projects
    }
    plan = _plan(wanted)
    for scope in projects:
        if not scope.edits():
            plan.notes.append(
                f"{scope.agent.title} reads no hooks from here. Plain `changeover init` covers it."
            )
        elif scope.is_possible() and not wanted[scope]:
            plan.notes.append(f"{scope.title} is covered by the hooks in your own settings.")
    return plan


def plan_uninstall(scopes: Iterable[Scope]) -> Plan:
    return _plan(dict.fromkeys(scopes, False))


def installed_scopes(accounts: Iterable[Scope], root: str) -> list[Scope]:
    """List the scopes that have receipts, and those that have our entries though the receipt is lost."""
    recorded = [
        scope
        for receipt in load_receipts().values()
        for scope in receipt.scopes
        if scope.agent_name in AGENT_NAMES
    ]
    nearby = [scope for account in accounts for scope in account.with_project(root)]
    return list(dict.fromkeys([*filter(has_our_entries, nearby), *recorded]))


def has_our_entries(scope: Scope) -> bool:
    """Whether we have entries in a scope. A file that never mentions us may be broken, and is not parsed."""
    paths = [path for path in scope.paths() if not scope.project or path.startswith(scope.project)]
    if not any(map(_mentions_us, paths)):
        return False
    pending = PendingEdits()
    try:
        pending.set(scope, wanted=False)
    except UserError:
        return True
    return bool(pending.changed_paths())


def _mentions_us(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, encoding="utf-8", errors="replace") as file:
        return mentions_us(file.read(MAX_SETTINGS_BYTES))


def _plan(wanted: Mapping[Scope, bool]) -> Plan:
    """Plan the changes and receipts that give each scope our entries, or none, as `wanted` says."""
    receipts = load_receipts()
    pending, without_us, plan = PendingEdits(), PendingEdits(), Plan()
    for scope, is_wanted in wanted.items():
        pending.set(scope, wanted=is_wanted)
        without_us.set(scope, wanted=False)
    for path, scopes in pending.scopes.items():
        before, after, receipt = pending.before[path], pending.after[path], receipts.get(path)
        original = _original(before, without_us.after[path], receipt)
        users = dict.fromkeys(receipt.scopes if receipt else [], True) | scopes
        remaining = [scope for scope, is_wanted in users.items() if is_wanted]
        if not remaining:
            after = original
            plan.obsolete_receipts += [receipt] if receipt else []
        elif after is not None and (after != before or remaining != (receipt and receipt.scopes)):
            # `without_us` still has the entries of scopes that this plan does not cover.
            is_original = users.keys() <= wanted.keys() or _is_as_left(before, receipt)
            made = [*(receipt.made_folders if receipt else []), *_missing_folders(path)]
            plan.receipts.append(
                Receipt(path, remaining, original, digest(after) if is_original else None, made)
            )
        if after != before:
            plan.changes.append(Change(path, before, after, pending.diffs[path]))
    for scope, is_wanted in wanted.items():
        _plan_jobs(plan, scope, is_wanted)
    return plan


def _original(text: str | None, stripped: str | None, receipt: Receipt | None) -> str | None:
    """Return the file without our entries: its exact old bytes, if nobody has changed it since."""
    if receipt and _is_as_left(text, receipt):
        return receipt.original
    is_blank = "".join((stripped or "").split()) in ("", "{}")
    return None if receipt and receipt.original is None and is_blank else stripped


def _is_as_left(text: str | None, receipt: Receipt | None) -> bool:
    return receipt is not None and text is not None and digest(text) == receipt.written


def _missing_folders(path: str) -> list[str]:
    folder = os.path.dirname(path)
    return [] if os.path.exists(folder) else [folder, *_missing_folders(folder)]


def _plan_jobs(plan: Plan, scope: Scope, wanted: bool) -> None:
    for edit in scope.edits():
        if isinstance(edit, Job):
            try:
                plan.calls += calls_for(scope, edit, wanted=wanted)
            except UserError as error:
                plan.failures.append(f"{scope.title}: {edit.title} was skipped. {error}")


def apply(plan: Plan) -> None:
    """Carry out a plan. If a file has changed since it was planned, nothing is written."""
    if plan.changes or plan.receipts or plan.obsolete_receipts:
        # Otherwise two commands could both pass the check, and the second would undo the first.
        with Lock(os.path.join(layout.cache_folder(), "install")):
            _change_files(plan)
    for call in plan.calls:
        call.run()


def _change_files(plan: Plan) -> None:
    for change in plan.changes:
        _check(change)
    for change in plan.changes:
        if change.before is not None:
            back_up(change.path, change.before)
    _write_all(plan.changes)
    for receipt in plan.receipts:
        save_receipt(receipt)
    for receipt in plan.obsolete_receipts:
        drop_receipt(receipt.path)
    made = (folder for receipt in plan.obsolete_receipts for folder in receipt.made_folders)
    for folder in sorted(made, reverse=True):
        with suppress(OSError):  # it has come to hold something else
            os.rmdir(folder)


def _check(change: Change) -> None:
    if read_settings(change.path) != change.before:
        raise UserError(f"{change.path} changed in the meantime. Nothing was written; try again.")
    folder = os.path.dirname(change.path)
    while not os.path.exists(folder):
        folder = os.path.dirname(folder)
    is_locked = change.before is not None and not os.access(change.path, os.W_OK)
    if is_locked or not (os.path.isdir(folder) and os.access(folder, os.W_OK)):
        raise UserError(f"{change.path} cannot be written. Nothing was changed; fix its permissions.")


def _write_all(changes: list[Change]) -> None:
    """Write every change or none, because hooks and trust records that disagree would stop an agent."""
    written: list[Change] = []
    try:
        for change in changes:
            _write(change.path, change.after)
            written.append(change)
    except BaseException:
        for change in written:
            _write(change.path, change.before)
        raise


def _write(path: str, text: str | None) -> None:
    if text is None:
        files.remove(path)
    elif not os.path.exists(path):
        files.write_atomically(path, text, durable=True)
    else:
        status = os.stat(path)
        files.write_atomically(path, text, durable=True, mode=stat.S_IMODE(status.st_mode))
        if sys.platform != "win32":
            with suppress(PermissionError):
                os.chown(path, status.st_uid, status.st_gid)  # under sudo it would become root's
