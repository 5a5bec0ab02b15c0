import subprocess
import sys

from changeover.demo.home import throwaway_home


def test_home_inherits_no_secret(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "personal")
    with throwaway_home(["claude"]) as home:
        assert "personal" not in home.env.values()


def test_outside_address_is_turned_away():
    fetch = "import urllib.request; urllib.request.urlopen('https://vendor.invalid')"
    with throwaway_home([]) as home:
        result = subprocess.run([sys.executable, "-c", fetch], env=home.env, capture_output=True)
    assert b"403" in result.stderr
    assert home.blocked == ["vendor.invalid:443"]


def test_leaving_ends_the_homes_processes_and_no_others():
    linger = [sys.executable, "-c", "print(flush=True); input()"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with throwaway_home([]) as home:
        ours = subprocess.Popen(linger, cwd=home.project, env=home.env, **pipes)
        visitor = subprocess.Popen(linger, cwd=home.project, **pipes)
        ours.stdout.readline()
    ours.communicate(b"\n")
    visitor.communicate(b"\n")
    assert ours.returncode != 0
    assert visitor.returncode == 0
