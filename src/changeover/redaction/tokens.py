"""Finds tokens that give themselves away, by a vendor's prefix or by being long and random."""

# Word lists read best as plain text.
# ruff: noqa: SIM905

import re
from collections.abc import Iterator

from changeover.redaction import public
from changeover.redaction.values import (
    Span,
    is_hex,
    is_letter_noise,
    is_placeholder,
    is_random,
    is_scrambled,
    is_wordy,
    pieces,
    words,
)

VENDORS = {
    "models": "sk- xai- gsk_ pplx- r8_ hf_ api_org_ nvapi- csk- tvly- lsv2_ pcsk_ fc-",
    "Google": "AIza GOCSPX- ya29. 1//0 4/0A AQ.A",
    "clouds": "ABSK IQoJb3JpZ2lu FwoGZXIvYXdz dop_v1_ doo_v1_ dor_v1_ HRKU- nfp_ rnd_ v1.0- fm2_ fo1_",
    "GitHub, Atlassian": "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ ATATT ATCTT ATBB",
    "GitLab": "glpat- gldt- glrt- glptt- glcbt- gloas- glsoat- glft- glimt- glagent- GR1348941",
    "Slack": "xoxa- xoxb- xoxc- xoxd- xoxe xoxo- xoxp- xoxr- xoxs- xapp-",
    "payments": "sk_ rk_ rzp_live_ whsec_ sq0atp- sq0csp- shpat_ shpss_ FLWSECK",
    "registries": "npm_ pypi- rubygems_ dckr_pat_ AKCp CLOJARS_",
    "operations": "glsa_ glc_ sntrys_ sntryu_ NRAK- PMAK- pul- bkua_ CCIPAT_ dt0c",
    "services": "SG. xkeysib- lin_api_ ntn_ figd_ sbp_ sb_secret_ pscale_ tskey- pat- sl.",
    "vaults": "hvs. hvb. hvr. dp. ops_ AGE-SECRET-KEY-",
    "private keys in base64": "LS0tLS1CRUdJTi b3BlbnNzaC1rZXktdjE MIIE MIIJ MIGH",
}
VENDOR_PREFIXES = tuple(" ".join(VENDORS.values()).split())
FIXED_STARTS = tuple("AKIA ASIA ABIA ACCA A3 SK AC dapi LTAI EAA xaat- api- sdk-".split())
FIXED_SHAPES = (
    r"(?:AKIA|ASIA|ABIA|ACCA|A3T.)[A-Z0-9]{16}"  # AWS
    r"|(?:SK|AC|dapi)[0-9a-f]{32}(?:-\w+)?"  # Twilio, Databricks
    r"|[0-9a-f]{32}(?:-us\d+|-[0-9a-f]{8}-[0-9a-f]{8}|\.\w{16})"  # Mailchimp, Mailgun, Zhipu
    r"|A3(?:-[A-Z0-9]{5,11}){5,6}"  # 1Password
    r"|(?:xaat|api|sdk)-[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"  # Axiom, LaunchDarkly
    r"|LTAI\w{12,20}|EAA[\w-]{60,}"  # Alibaba, Meta, Square
)
KEY_WORDS = frozenset("key api token tok secret auth pat live".split())
# Prefixes of the ids of records. Only those that come before a long id need to be listed.
ID_PREFIXES = public.LABELS.union("call msg req resp rs fc ws chatcmpl session cs dpl prj user".split())
# Ids such as `cus_…` have up to this many random characters. Keys have more, or a telling prefix.
LONGEST_ID = 26
PUBLIC_STARTS = ("_Z", "Qm", "pk_")  # C++ symbols, IPFS addresses, publishable keys
SHORTEST_RUN = 16
# A table for `bytes.translate` that turns each character of a token into x, and any other into a space.
RUN_MASK = bytes(ord("x" if bytes([byte]).isalnum() or byte in b"_+/~.-" else " ") for byte in range(256))
# The rest of a token that a terminal or a mail program wrapped.
WRAPPED_REST = r"\r?\n([\w-]{8,}+)(?=\s|\Z)"
LONGEST_BARE_TOKEN = 256  # A longer run with no prefix is data, such as an image.


def find(text: str) -> Iterator[Span]:
    for begins, ends in _runs(text):
        run = text[begins:ends].strip(".")
        start = text.index(run, begins)
        is_known = _is_known(run)
        if (is_known or "/" in run or "+" in run) and len(run) > 60 and public.is_harmless_base64(run):
            continue
        if is_known or (_looks_like_key(run) and not public.is_public(text, start, start + len(run))):
            yield start, start + len(run)
            rest = re.compile(WRAPPED_REST).match(text, ends) if is_known else None
            if rest and not is_hex(rest[1]) and is_scrambled(rest[1]):
                yield rest.span(1)
            continue
        if "/" not in run and "+" not in run and run[:1].isalnum():
            continue
        for part in run.replace("+", "/").split("/"):
            if len(token := part.lstrip("-_~")) >= SHORTEST_RUN and _is_known(token):
                yield start + len(part) - len(token), start + len(part)
            start += len(part) + 1


def _runs(text: str) -> Iterator[Span]:
    """Yield each long run of a token's characters, with its padding. A pattern is several times slower."""
    mask, end = f"{text} ".encode("ascii", "replace").translate(RUN_MASK), 0
    while (start := mask.find(b"x" * SHORTEST_RUN, end)) >= 0:
        end = mask.index(b" ", start)
        while text.startswith("=", end):
            end += 1
        yield start, end


def _is_known(token: str) -> bool:
    """Whether the token has the prefix or the shape of a vendor's key."""
    if token.startswith(VENDOR_PREFIXES):
        body = token[3:LONGEST_BARE_TOKEN]
        is_keyed = any(_is_key_piece(piece, token) for piece in pieces(body))
        is_noise = len(body) >= 20 and body != body.lower() and is_random(body)
        return (is_keyed or is_noise) and not is_placeholder(token[:LONGEST_BARE_TOKEN])
    could_fit = token.startswith(FIXED_STARTS) or (token[32:33] in ("-", ".") and is_hex(token[:32]))
    return could_fit and bool(re.fullmatch(FIXED_SHAPES, token)) and not token.endswith("EXAMPLE")


def _is_key_piece(piece: str, token: str) -> bool:
    if piece.isalpha():  # After a dot it may be a method, as in `dp.getPropertyDescriptor`.
        return len(piece) >= 16 and ("." not in token[:4] or not is_wordy(piece))
    return len(piece) >= 12 and piece.isalnum()


def _looks_like_key(token: str) -> bool:
    """Whether a token of no known vendor is random enough to be a key, and is not shaped like an id."""
    if len(token) < 22 or not (_is_prefixed(token[:LONGEST_BARE_TOKEN]) or _is_bare(token)):
        return False
    is_file_or_url = "." in token and ("/" in token or len(token.rpartition(".")[2]) <= 5)
    return not (is_file_or_url or _is_id(token) or token.startswith(PUBLIC_STARTS) or is_placeholder(token))


def _is_id(token: str) -> bool:
    prefixes = [piece.rstrip("0123456789") for piece in pieces(token)[:-1][:2]]
    if "live" not in prefixes and not ID_PREFIXES.isdisjoint(prefixes):
        return True
    kind, _, body = token.partition("_")
    is_short = kind.isalpha() and kind.islower() and body.isalnum() and len(body) <= LONGEST_ID
    return is_short and kind not in KEY_WORDS and not kind.endswith(("k", "key"))


def _is_prefixed(token: str) -> bool:
    """Whether the token is a short name such as `acme_live_` and then something random."""
    name, *rest = pieces(token.lstrip("+-"))
    if not rest or not name.isalnum():
        return False
    if len(name) <= 10 and "/" not in token and "." not in token and _is_mixed_noise(token[len(name) + 1 :]):
        return True
    body = max(rest, key=len)
    prefix = token[: token.index(body)]
    if len(body) < 16 or len(prefix) > 32 or "/" in prefix:
        return False
    is_named = not KEY_WORDS.isdisjoint(words(prefix)) or prefix.startswith("pat")
    if is_named and is_letter_noise(body):
        return True
    if not is_random(body):
        return False
    if is_hex(body.lstrip("g")):  # Most often a hash, unless its name or its length speaks for a key.
        is_short_name = prefix.endswith("_") and len(name) <= 5
        return len(body) >= 32 and (is_named or is_short_name or len(body) not in (32, 40, 64, 128))
    if "/" in body:
        return _is_bare(body)
    return (is_named or len(body) >= 20) and (_is_mixed(body) or len(words(body)) > 4)


def _is_bare(token: str) -> bool:
    """Whether the token is random base64 or base36. Hex does not count, since it may be a hash."""
    if not 32 <= len(token) <= LONGEST_BARE_TOKEN or "abcdefgh" in token:
        return False
    token = token.lstrip("+-")  # A diff's sign.
    is_base36 = token.isalnum() and not is_hex(token[2:]) and len(words(token)) >= 10
    return (is_base36 and is_random(token)) or _is_mixed_noise(token)


def _is_mixed_noise(token: str) -> bool:
    """Random in both cases, and not a path or a name that has one random part among its words."""
    if len(token) < 20 or token.islower():
        return False
    parts = pieces(token.replace("/", " "))
    plain = [part for part in parts if len(part) >= 4 and part.isalpha() and part[1:].islower()]
    return sum(map(len, plain)) < len(token) / 4 and _is_mixed(token) and is_random(token)


def _is_mixed(token: str) -> bool:
    return min(sum(map(str.isupper, token)), sum(map(str.islower, token))) >= len(token) / 8
