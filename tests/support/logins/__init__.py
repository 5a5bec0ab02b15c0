"""How each real agent is pointed at a scripted model. Each module satisfies `changeover.demo.login.Login`."""

from changeover.demo.home import DEMO_LOGINS
from tests.support.logins import copilot, gemini, grok, opencode, pi

LOGINS = {**DEMO_LOGINS, "gemini": gemini, "grok": grok, "opencode": opencode, "copilot": copilot, "pi": pi}
