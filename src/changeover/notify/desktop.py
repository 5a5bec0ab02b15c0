"""A notification on this computer's screen. The text is an argument or a variable, never part of a script."""

import html
import os
import subprocess
import sys

from changeover.core.errors import UserError
from changeover.system.programs import in_powershell

_TITLE = "Changeover"
_TEXT_VARIABLE = "CHANGEOVER_NOTICE"
_TIMEOUT_SECONDS = 10

_APPLESCRIPT = f'on run argv\ndisplay notification (item 1 of argv) with title "{_TITLE}"\nend run'
# Windows shows toasts only for a registered app, so this one borrows PowerShell's id.
_POWERSHELL = (
    "$ErrorActionPreference = 'Stop'; "
    "$toasts = [Windows.UI.Notifications.ToastNotificationManager, Windows.UI.Notifications, "
    "ContentType = WindowsRuntime]; "
    "$xml = $toasts::GetTemplateContent([Windows.UI.Notifications.ToastTemplateType]::ToastText01); "
    f"$xml.GetElementsByTagName('text').Item(0).AppendChild($xml.CreateTextNode($env:{_TEXT_VARIABLE})); "
    r"$app = '{1AC14E77-02E7-4E5D-B744-2EB1AE5198B7}\WindowsPowerShell\v1.0\powershell.exe'; "
    "$toasts::CreateToastNotifier($app).Show([Windows.UI.Notifications.ToastNotification]::new($xml))"
)


def command(platform: str, text: str) -> list[str]:
    if platform == "darwin":
        return ["osascript", "-e", _APPLESCRIPT, "--", text]
    if platform == "win32":
        return in_powershell(_POWERSHELL)
    # notify-send expands backslash escapes in the body, and the server reads it as markup.
    body = html.escape(text, quote=False).replace("\\", "\\\\")
    return ["notify-send", f"--app-name={_TITLE}", "--", _TITLE, body]


def show(text: str) -> None:
    arguments = command(sys.platform, text)
    program = os.path.basename(arguments[0])
    try:
        subprocess.run(
            arguments,
            env={**os.environ, _TEXT_VARIABLE: text},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=_TIMEOUT_SECONDS,
            check=True,
        )
    except FileNotFoundError:
        raise UserError(f"The desktop channel needs `{program}`. Install it, or choose another.") from None
    except subprocess.SubprocessError:
        raise UserError(f"`{program}` showed nothing. Check that a desktop session is running.") from None
