import pytest

from changeover.core.wording import clock_time
from changeover.notify.notice import Notice, compose

NOW = 1_800_000_000


def test_message_says_project_models_reason_and_reset():
    notice = Notice("switch", "claude hit its usage limit", "claude", "codex", NOW + 7500)
    assert compose(notice, "shop", NOW) == (
        "Changeover in shop: switched from claude to codex. Why: claude hit its usage limit. "
        f"The limit resets at {clock_time(NOW + 7500, NOW)}, in 2h 05m."
    )


@pytest.mark.parametrize(
    ("notice", "said"),
    [
        (Notice("return", "", "codex", "claude", NOW - 1), "returned from codex to claude."),
        (Notice("switch", "", "claude", "claude"), "started a fresh session of claude."),
        (Notice("return", "", "claude", "claude"), "went on with claude."),
        (Notice("finish", "", "codex"), "finished on codex."),
        (Notice("threshold_warning", "5h at 83%.", "claude"), "near a limit on claude. Why: 5h at 83%."),
        (Notice("error", "no\n\x1b[31mquota"), "error. Why: no quota."),
    ],
)
def test_message_leaves_out_what_is_unknown(notice, said):
    assert compose(notice, "shop", NOW) == f"Changeover in shop: {said}"


def test_secret_is_redacted_before_the_cut_can_disguise_it():
    reason = "x " * 243 + "ghp_" + "Zq81" * 9
    assert "ghp_" not in compose(Notice("error", reason), "shop", NOW)


def test_users_own_webhook_is_redacted_whatever_its_shape():
    url = "http://127.0.0.1:9/abc"
    assert "abc" not in compose(Notice("error", f"see {url}"), "shop", NOW, ["", url])
