import random

from changeover.handoff.diffs import shortened_diff
from tests.redaction.fakes import key_lines, marker


def test_a_private_key_that_the_cut_falls_in_leaves_no_line_behind():
    chance = random.Random(0)
    keys = [key_lines(chance) for _ in range(60)]
    lines = [line for key in keys for line in (marker("BEGIN"), *key, marker("END"))]
    diff = "diff --git a/certs.py b/certs.py\n--- a/certs.py\n+++ b/certs.py\n@@ -0,0 +1,420 @@\n"
    diff += "".join(f"+{line}\n" for line in lines)
    for chars in range(4000, 4500, 31):
        shown = shortened_diff(diff, [], chars)
        assert "certs.py" in shown
        assert not any(line[:10] in shown for key in keys for line in key)
