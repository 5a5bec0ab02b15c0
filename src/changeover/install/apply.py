"""Carries out a plan."""

import os
import stat
import sys
from contextlib import suppress

from changeover.core.errors import UserError
from changeover.install.document import read_settings
from changeover.install.plan import Change, Plan
from changeover.install.receipts import back_up, drop_receipt, save_receipt
from changeover.state import layout
from changeover.system import files
from changeover.system.locks import Lock


def apply(plan: Plan) -> None:
    if plan.changes or plan.receipts or plan.spent_receipts:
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
    for receipt in plan.spent_receipts:
        drop_receipt(receipt.path)
    made = (folder for receipt in plan.spent_receipts for folder in receipt.made_folders)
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
    """All or none: hooks without their trust, or trust for hooks that have not moved, would stop an agent."""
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
