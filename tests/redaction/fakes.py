"""Fake secrets, built at run time so that no scanner takes the tests for a leak."""

import re
import string

ALPHABETS = {
    "a": string.ascii_letters + string.digits,
    "b": string.ascii_letters + string.digits + "+/",
    "u": string.ascii_letters + string.digits + "-_",
    "h": "0123456789abcdef",
    "l": string.ascii_lowercase + string.digits,
    "C": string.ascii_uppercase + "234567",
    "d": string.digits,
    "H": "0123456789ABCDEF",
    "B": "".join(sorted(set(string.ascii_letters + string.digits) - set("0OIl"))),  # base58
    "q": "qpzry9x8gf2tvdw0s3jn54khce6mua7l",  # bech32
    "-": "-",
}


def fill(shape, random):
    """Replace each `«a20»` with that many characters of that alphabet."""
    return re.sub(r"«(.)(\d+)»", lambda m: "".join(random.choices(ALPHABETS[m[1]], k=int(m[2]))), shape)


def key_lines(random):
    return [fill("«b64»", random) for _ in range(5)] + [fill("«b10»==", random)]


def marker(word, kind="RSA PRIVATE KEY"):
    return f"-----{word} {kind}-----"
