import socket

import pytest

from changeover.notify.delivery import deliver
from changeover.notify.notice import Notice, compose

pytestmark = pytest.mark.slow

ALL_SENT = {"telegram": None, "discord": None, "slack": None}


def send(workspace, text="hello", patience_seconds=30):
    return dict(deliver(workspace.config.notifications, text, patience_seconds))


def test_text_stays_inert_on_every_service(services):
    text = "🟡 @everyone <!channel> <@1> [a](http://b) __init__ `x` & /start"
    assert send(services.workspace(), text) == ALL_SENT
    (telegram,), (discord,), (slack,) = services.posted.values()
    assert telegram["text"] == text
    assert telegram["entities"] == [{"type": "code", "offset": 0, "length": len(text) + 1}]
    assert "parse_mode" not in telegram
    assert (
        discord["content"] == r"🟡 @everyone \<!channel\> \<@1\> \[a\](http://b) \_\_init\_\_ \`x\` & /start"
    )
    assert discord["allowed_mentions"] == {"parse": []}
    assert slack["text"] == "🟡 @everyone &lt;!channel&gt; &lt;@1&gt; [a](http://b) __init__ `x` &amp; /start"
    assert slack["mrkdwn"] is False


@pytest.mark.parametrize("character", "&*🟡")
def test_longest_message_fits_every_service(services, character):
    long = character * 5000
    text = compose(Notice("threshold_warning", long, long, long, 9e9), long, 0)
    assert send(services.workspace(), text) == ALL_SENT


def test_rate_limit_is_waited_out_as_each_service_tells_it(services):
    services.script = {name: ["limit"] for name in ALL_SENT}
    assert send(services.workspace()) == ALL_SENT
    assert sorted(services.calls) == sorted([*ALL_SENT] * 2)


def test_wait_beyond_the_lifetime_is_not_begun(services):
    services.script["slack"] = ["limit"]
    assert "HTTP 429" in send(services.workspace("slack"), patience_seconds=1.9)["slack"]
    assert services.calls == ["slack"]


def test_server_error_is_retried(services):
    services.script["discord"] = [503]
    assert send(services.workspace("discord")) == {"discord": None}
    assert len(services.posted["discord"]) == 1


@pytest.mark.parametrize("answer", [400, 401, 403, 404, 410, 302, 307, "drop"])
def test_refusal_redirect_or_lost_answer_is_final_and_quotes_no_url(services, answer):
    services.script = {name: [answer] for name in ALL_SENT}
    failures = send(services.workspace())
    assert failures.keys() == ALL_SENT.keys()
    for failure in failures.values():
        assert ("no answer" if answer == "drop" else f"HTTP {answer}") in failure
        assert "s3cret" not in failure
    assert sorted(services.calls) == sorted(ALL_SENT)


def test_dead_channels_hold_up_no_other(services):
    services.script["telegram"] = ["hang"]
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        discord = {"webhook_url": f"http://127.0.0.1:{deaf.getsockname()[1]}/s3cret"}
        outcomes = send(services.workspace(discord=discord), patience_seconds=2.5)
    assert outcomes["slack"] is None
    assert "in time" in outcomes["telegram"]
    assert outcomes["discord"].startswith("Discord")
    assert "s3cret" not in str(outcomes)


@pytest.mark.parametrize("url", ["file:///s3cret", "s3cret", "http://[s3cret", "http://127.0.0.1:s3cret/"])
def test_address_that_is_not_a_web_url_fails_unquoted(services, url):
    failure = send(services.workspace("slack", slack={"webhook_url": url}))["slack"]
    assert failure.startswith("Slack")
    assert "s3cret" not in failure
