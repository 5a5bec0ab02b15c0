from changeover.agents.opencode.live import compacts_at

CONFIG = """{
  "$schema": "https://opencode.ai/config.json", // as OpenCode creates it
  "provider": {"acme": {"models": {"coder": {"limit": {"context": 100000, "output": 8000,}}}}},
}"""


def test_limits_are_read_from_a_config_with_comments(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    (tmp_path / "opencode").mkdir()
    (tmp_path / "opencode/opencode.jsonc").write_text(CONFIG, encoding="utf-8-sig")

    assert compacts_at({"providerID": "acme", "modelID": "coder"}) == 92_000
