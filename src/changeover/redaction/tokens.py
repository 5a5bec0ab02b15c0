"""Finds tokens that give themselves away, by a vendor's prefix or by being long and random."""

import re
from collections.abc import Iterator

from changeover.redaction.values import (
    SECRET_WORDS,
    is_hex,
    is_placeholder,
    is_random,
    is_wordy,
    pieces,
    words,
)

VENDOR_PREFIXES = (
    *("sk-", "xai-", "gsk_", "pplx-", "r8_", "hf_", "nvapi-", "csk-", "tvly-", "lsv2_", "pcsk_"),  # models
    *("AIza", "GOCSPX-", "ABSK", "dop_v1_", "doo_v1_", "dor_v1_", "HRKU-", "nfp_", "rnd_"),  # clouds
    *("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "ATATT", "ATCTT", "ATBB"),  # GitHub, Atlassian
    *("glpat-", "gldt-", "glrt-", "glptt-", "glcbt-", "gloas-", "glsoat-", "GR1348941"),  # GitLab
    *("xoxa-", "xoxb-", "xoxc-", "xoxd-", "xoxe-", "xoxp-", "xoxr-", "xoxs-", "xapp-"),  # Slack
    *("sk_", "rk_live_", "rk_test_", "whsec_", "sq0atp-", "sq0csp-", "shpat_", "shpss_"),  # payments
    *("npm_", "pypi-", "rubygems_", "dckr_pat_", "AKCp", "CLOJARS_"),  # registries
    *("glsa_", "glc_", "sntrys_", "sntryu_", "NRAK-", "PMAK-", "pul-", "bkua_", "CCIPAT_"),  # operations
    *("lin_api_", "ntn_", "figd_", "sbp_", "sb_secret_", "pscale_", "tskey-", "xkeysib-", "pat-"),  # services
    *("ya29.", "1//0", "4/0A", "AQ.A", "SG.", "hvs.", "hvb.", "hvr.", "dp.", "dt0c", "xoxe."),  # with dots
    *("AGE-SECRET-KEY-", "LS0tLS1CRUdJTi", "b3BlbnNzaC1rZXktdjE"),  # age; PEM and OpenSSH keys in base64
)
FIXED_STARTS = ("AKIA", "ASIA", "ABIA", "ACCA", "SK", "AC", "dapi", "LTAI", "EAA")
FIXED_SHAPES = (
    r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}"  # AWS
    r"|(?:SK|AC|dapi)[0-9a-f]{32}(?:-\w+)?"  # Twilio, Databricks
    r"|[0-9a-f]{32}-(?:us\d+|[0-9a-f]{8}-[0-9a-f]{8})"  # Mailchimp, Mailgun
    r"|[0-9a-f]{32}\.\w{16}"  # Zhipu
    r"|LTAI\w{12,20}|EAA\w{60,}"  # Alibaba, Meta, Square
)
# Words that mark a random string as a hash, a public key or the id of a record.
PUBLIC_WORDS = frozenset(
    """sha md blake hash checksum integrity digest etag fingerprint commit rev nonce cursor id ids uuid
    public pub pk ssh nistp toolu srvtoolu call msg req resp rs fc ws chatcmpl asst thread run file ses
    session prt trace span org proj cus price prod sub pi ch cs evt acct pm txn dpl prj team user""".split()
)

RUN = r"(?a)(?<![\w+/~.-])[\w+/~.-]{16,}+=*+"


def find(text: str) -> Iterator[tuple[int, int]]:
    for match in re.finditer(RUN, text):
        run = match[0].strip(".")
        start = match.start() + match[0].index(run)
        if _is_vendor_token(run) or _is_unknown_token(run, text[max(0, start - 24) : start]):
            yield start, start + len(run)
            continue
        for part in run.replace("+", "/").split("/"):
            token = part.lstrip("-_~")
            if len(token) >= 16 and (_is_vendor_token(token) or _is_fixed_shape(token)):
                yield start + len(part) - len(token), start + len(part)
            start += len(part) + 1


def _is_vendor_token(token: str) -> bool:
    if not token.startswith(VENDOR_PREFIXES):
        return False
    body = token[3:200]
    is_long = any(piece.isalnum() and len(piece) >= (16 if piece.isalpha() else 12) for piece in pieces(body))
    return (is_long or (_is_mixed(body) and is_random(body))) and not is_placeholder(token[:200])


def _is_fixed_shape(token: str) -> bool:
    could_fit = token.startswith(FIXED_STARTS) or (token[32:33] in ("-", ".") and is_hex(token[:32]))
    return could_fit and bool(re.fullmatch(FIXED_SHAPES, token)) and not token.endswith("EXAMPLE")


def _is_unknown_token(token: str, before: str) -> bool:
    """Longer runs are data, such as images."""
    if not 24 <= len(token) <= 256 or not (_is_prefixed(token) or _is_base64(token)) or is_placeholder(token):
        return False
    label = [word for word in words(before.rpartition("\n")[2]) if not word.isdigit()][-1:]
    if PUBLIC_WORDS.intersection(label) or before.endswith(("h1:", "base64,", "ed25519 ", "rsa ")):
        return False
    is_file_or_url = "." in token and ("/" in token or len(token.rpartition(".")[2]) <= 5)
    return not is_file_or_url and not PUBLIC_WORDS.intersection(
        p.rstrip("0123456789") for p in pieces(token)[:2]
    )


def _is_prefixed(token: str) -> bool:
    """Whether the token is a short name such as `acme_live_` and then something random."""
    body = max(pieces(token), key=len)
    prefix = token.partition(body)[0].lstrip("+-")
    if len(body) < 20 or not 0 < len(prefix) <= 32 or "/" in token or not is_random(body):
        return False
    if is_hex(body.lstrip("g")):  # Most often a hash, so the name must speak for a key.
        is_named = any(word in prefix.lower() for word in (*SECRET_WORDS, "api", "live", "pat"))
        return len(body) >= 32 and (is_named or (prefix.endswith("_") and len(pieces(prefix)[0]) <= 5))
    return _is_mixed(body) or (not body.isalpha() and len(words(body)) > 4)


def _is_base64(token: str) -> bool:
    if len(token) < 32 or token.islower() or "abcdefgh" in token:
        return False
    return _is_mixed(token) and is_random(token) and not _has_words(token)


def _is_mixed(token: str) -> bool:
    return min(sum(map(str.isupper, token)), sum(map(str.islower, token))) >= len(token) / 6


def _has_words(token: str) -> bool:
    """Whether much of it is whole words between separators, as in a path with one random folder."""
    parts = pieces(token.replace("/", " "))
    wordy = [piece for piece in parts if len(piece) >= 3 and piece.isalpha() and piece[1:].islower()]
    return sum(map(len, wordy)) >= len(token) / 5
