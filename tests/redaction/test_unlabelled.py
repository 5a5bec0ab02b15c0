import pytest

from changeover.redaction.secrets import redact

HEX = "9f3c1a7be2d04856" * 4


@pytest.mark.parametrize(
    ("shape", "secret"),
    [
        ("root / {} on the console", "Anchor55bay"),
        ("bob@example.com / {}", "Winter2024"),
        ("xfreerdp /u:bob /p:{} /v:host", "Winter2024"),
        ("ssh bob@host ({})", "Granite12owl"),
        ("Licence: {}", "7KQ2M-X9PLD-44RTA"),
        ("Recovery codes:\n1. {0}\n2. {0}\n3. {0}\n4. {0}\n5. {0}\n6. {0}", "k3v9x-p2m7q"),
        ('key = bytes.fromhex("{}")', HEX),
        ("the token that I made for the bot is {}", HEX[:40]),
    ],
)
def test_a_value_is_known_by_the_words_around_it(shape, secret):
    assert redact(shape.format(secret)) == shape.format("[REDACTED]")


@pytest.mark.parametrize(
    "text",
    [
        "the admin opened Error404Page",
        "the user edited src/Anchor55bay/main.c",
        "msbuild /p:Release2024",
        "licensed 2019-2024",
        "recovery point 2024-0318-0400-1200",
        f'key_digest = bytes.fromhex("{HEX}")',
        f"the token fix for the bot is {HEX[:40]}",
    ],
)
def test_a_name_a_date_or_a_hash_near_the_same_words_stays(text):
    assert redact(text) == text
