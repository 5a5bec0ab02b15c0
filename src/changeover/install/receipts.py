"""What `init` did to each file, so that `uninstall` can find it and put back the very bytes."""

import hashlib
import os
from typing import Any

import msgspec

from changeover.install.places import Place
from changeover.state.layout import backups_folder, is_unique_name, receipts_folder, unique_name
from changeover.system import files


class Receipt(msgspec.Struct, frozen=True):
    path: str
    places: list[Place]
    original: str | None
    """The file without our entries. None if we made it."""
    written: str | None
    """The digest of the file as we left it, for as long as which `original` may be put back."""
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
    """A place is stored as a list, to whose end a later release may add."""
    places = [place[: len(Place._fields)] for place in fields["places"]]
    return msgspec.convert(fields | {"places": places}, Receipt)


def save_receipt(receipt: Receipt) -> None:
    files.save_document(_receipt_file(receipt.path), msgspec.to_builtins(receipt), durable=True)


def drop_receipt(path: str) -> None:
    files.remove(_receipt_file(path))


def back_up(path: str, text: str) -> None:
    """Each content of each file is kept once."""
    name = unique_name(path + digest(text), os.path.basename(path))
    files.write_atomically(os.path.join(backups_folder(), f"{name}.bak"), text, durable=True)


def _receipt_file(path: str) -> str:
    return os.path.join(receipts_folder(), f"{unique_name(path)}.json")
