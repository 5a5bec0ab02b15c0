"""Full subscription logins for the real Claude Code and Codex, which show a subscriber more than a key does.

Both need HTTPS for that, so a throwaway certificate is made with the `openssl` program.
"""

import base64
import json
import ssl
import time
from datetime import UTC, datetime

import tomlkit

from changeover.demo.exchange import Response
from changeover.demo.server import serve

_HOSTS = "IP:127.0.0.1,DNS:api.anthropic.com,DNS:platform.claude.com"
_ACCOUNT = "account"


class Vendor:
    """The account's own endpoints, in front of its scripted model."""

    def __init__(self, rehearsal, agent, cleanup):
        self.usage = {}
        """What the usage endpoint says, besides what the model's dialect does."""
        self.refreshes = []
        """Each refresh token that has been sent."""
        self.refresh_seconds = 0
        self.model, self._rehearsal = rehearsal.models[agent], rehearsal
        self._authority = rehearsal.root / f"{agent}-ca.pem"
        self._url = cleanup.enter_context(serve(self._respond, self._certify(f"{agent}-tls.pem")))

    def _certify(self, name):
        new = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2"]
        authority, leaf = self._authority, self._rehearsal.root / name
        for arguments in (
            ["-subj", "/CN=Rehearsal", "-keyout", f"{authority}.key", "-out", authority],
            [
                *("-subj", "/CN=vendor", "-CA", authority, "-CAkey", f"{authority}.key"),
                *("-addext", f"subjectAltName={_HOSTS}", "-addext", "basicConstraints=CA:FALSE"),
                *("-keyout", f"{leaf}.key", "-out", leaf),
            ],
        ):
            self._rehearsal.run("openssl", *new, *arguments).check_returncode()
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(leaf, f"{leaf}.key")
        return context

    def _respond(self, request):
        if request.path.endswith("/oauth/token"):
            self.refreshes.append(request.body["refresh_token"])
            time.sleep(self.refresh_seconds)
            tokens = {"access_token": _token(2**32), "refresh_token": "second", "expires_in": 28_800}
            return Response(200, json.dumps(tokens | {"scope": "user:inference user:profile"}))
        if request.path.endswith("/accounts/check"):
            account = {"id": _ACCOUNT, "workspace_backend_origin": "NO_CONSTRAINT"}
            account["account_routing_override"] = "NO_CONSTRAINT"
            return Response(200, json.dumps({"accounts": [account], "default_account_id": _ACCOUNT}))
        response = self.model.respond(request)
        if request.path.endswith("/usage"):
            return Response(200, json.dumps(json.loads(response.content) | self.usage))
        return response


class ChatGpt(Vendor):
    def __init__(self, rehearsal, cleanup):
        super().__init__(rehearsal, "codex", cleanup)
        self.usage = {"account_id": _ACCOUNT, "user_id": "user"}
        self.login_file = rehearsal.root / ".codex" / "auth.json"
        self.configure(
            chatgpt_base_url=f"{self._url}/backend-api",
            features={"enable_request_compression": False},
            model_providers={
                "rehearsal": {
                    "name": "rehearsal",
                    "base_url": f"{self._url}/v1",
                    "requires_openai_auth": True,
                }
            },
        )
        rehearsal.env["CODEX_CA_CERTIFICATE"] = str(self._authority)
        rehearsal.env["CODEX_REFRESH_TOKEN_URL_OVERRIDE"] = f"{self._url}/oauth/token"
        self.log_in()

    def configure(self, **settings):
        path = self.login_file.with_name("config.toml")
        path.write_text(tomlkit.dumps(tomlkit.loads(path.read_text("utf-8")).unwrap() | settings), "utf-8")

    def log_in(self, expires_at=2**32):
        token = _token(expires_at)
        tokens = {"id_token": token, "access_token": token, "refresh_token": "first", "account_id": _ACCOUNT}
        login = {"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": datetime.now(UTC).isoformat()}
        self.login_file.write_text(json.dumps(login), "utf-8")

    def add_bucket(self, name, used_percent, **fields):
        """Give one model a weekly limit of its own."""
        window = {"used_percent": used_percent, "limit_window_seconds": 604_800, "reset_after_seconds": 9000}
        limit = {"allowed": used_percent < 100, "limit_reached": used_percent >= 100}
        limit["primary_window"] = window | {"reset_at": int(time.time()) + 9000}
        bucket = {"limit_name": name, "metered_feature": f"meter_{name}", "rate_limit": limit, **fields}
        self.usage.setdefault("additional_rate_limits", []).append(bucket)

    def drop_to_reserve(self):
        """Start the interface on the reserve model, where its own dialog at a limit would leave it.

        Codex 0.177.4 does not always offer that dialog on a busy machine, so the model is set outright.
        """
        models = json.loads(self._rehearsal.run("codex", "debug", "models", "--bundled").stdout)["models"]
        reserve = models[0] | {"slug": "gpt-reserve", "visibility": "hide", "priority": 99}
        catalogue = self.login_file.with_name("catalogue.json")
        catalogue.write_text(json.dumps({"models": [*models, reserve]}), "utf-8")
        self.configure(model_catalog_json=str(catalogue), model="gpt-reserve")


class ClaudePlan(Vendor):
    """Claude Code asks the vendor's own hosts whatever its model's address is, so we are its proxy."""

    def __init__(self, rehearsal, cleanup):
        super().__init__(rehearsal, "claude", cleanup)
        self.login_file = rehearsal.root / ".claude" / ".credentials.json"
        for name in ("CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"):
            del rehearsal.env[name]
        rehearsal.env |= dict.fromkeys(("HTTPS_PROXY", "https_proxy"), self._url.replace("https", "http"))
        rehearsal.env["NODE_EXTRA_CA_CERTS"] = str(self._authority)
        self.log_in()

    def log_in(self, expires_at=2**32):
        login = {"accessToken": "dummy", "refreshToken": "first", "expiresAt": expires_at * 1000}
        login |= {"scopes": ["user:inference", "user:profile"], "subscriptionType": "max"}
        self.login_file.write_text(json.dumps({"claudeAiOauth": login}), "utf-8")


def allow_grace(rehearsal):
    """Turn Claude Code's grace allowance on, and return the headers of a reply that is within it."""
    path = rehearsal.root / ".claude.json"
    flags = {
        "tengu_lantern_wick_mode": "next-steps",
        "tengu_vellum_anchor": True,
        "tengu_lantern_spool": True,
    }
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"cachedGrowthBookFeatures": flags}), "utf-8")
    rehearsal.env["CLAUDE_CODE_GB_DISK_CACHE_WHEN_TELEMETRY_OFF"] = "1"
    prefix = "anthropic-ratelimit-unified-grace"
    return {f"{prefix}-status": "active", f"{prefix}-5h-utilization": "0.1"}


def _token(expires_at):
    account = {"chatgpt_plan_type": "plus", "chatgpt_account_id": _ACCOUNT, "chatgpt_user_id": "user"}
    claims = {"exp": expires_at, "email": "rehearsal@example.invalid", "https://api.openai.com/auth": account}
    return f"e30.{base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip('=')}.dummy"
