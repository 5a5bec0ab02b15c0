from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from changeover.config.parse import parse_tree
from changeover.core.errors import UserError

CONTEXT_BUS = Path(__file__).with_name("context-bus.yaml").read_text(encoding="utf-8")
SECRET = "7001234567:AAHsecretsecretsecret"


def parsed(text):
    return parse_tree(text.encode(), "config.yaml")


def test_context_bus_config_loads_as_it_is():
    tree = parsed(CONTEXT_BUS)
    assert tree["thresholds"] == {"switch_to_secondary": 92, "switch_back": 40, "min_switch_interval": 120}
    assert tree["models"]["secondary"] == "codex"
    assert tree["models"]["local"]["name"] == "llama3.1:8b"
    assert tree["safety"] == {"wait_if_busy": True, "max_wait_heartbeats": 4}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_file_saved_on_windows_reads_the_same(encoding):
    assert parse_tree(CONTEXT_BUS.replace("\n", "\r\n").encode(encoding), "") == parsed(CONTEXT_BUS)


@pytest.mark.parametrize("text", ["", "\n\n", "# nothing\n", "---\n", "thresholds:\nprojects:\n"])
def test_empty_file_or_section_sets_nothing(text):
    assert parsed(text) == {}


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("Thresholds: {WARN: 70%}", "thresholds: {warn: 70}"),
        ("thresholds: {warn: '70'}", "thresholds: {warn: 70}"),
        ("context: {fresh_at: RED}", "context: {fresh_at: red}"),
        ("safety: {wait_if_busy: No}", "safety: {wait_if_busy: false}"),
        ("models: {Primary: opus}", "models: {primary: opus}"),
        ("memory: {budget_tokens: 4_000}", "memory: {budget_tokens: 4000}"),
        ("models: {a: &a {cli: x}, b: {<<: *a, name: b}}", "models: {a: {cli: x}, b: {cli: x, name: b}}"),
    ],
)
def test_other_spellings_mean_the_same(typed, meant):
    assert parsed(typed) == parsed(meant)


def test_text_that_looks_like_a_number_or_a_date_reaches_the_agent_as_typed():
    tree = parsed("models: {a: {model: 4.10, args: [007, 2025-01-01, True], env: {Mixed_Case: 0x1F}}}")
    expected = {"model": "4.10", "args": ["007", "2025-01-01", "True"], "env": {"Mixed_Case": "0x1F"}}
    assert tree["models"]["a"] == expected


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("treshold: {}", "unknown key `treshold`. Did you mean `thresholds`?"),
        ("models: {primary: {nmae: x}}", "`models.primary.nmae`. Did you mean `name`?"),
        ("thresholds: {warn: 120}", "`thresholds.warn` is wrong. Make it a number from 0 up to 100."),
        ("thresholds: {warn: high}", "`thresholds.warn` is wrong"),
        ("thresholds: {switch_to_secondary: 0}", "a number above 0"),
        ("thresholds: {min_switch_interval: nan}", "`thresholds.min_switch_interval` is wrong"),
        ("thresholds: {min_switch_interval: 1e999}", "`thresholds.min_switch_interval` is wrong"),
        ("handoff_extraction: {budget_tokens: 8.5}", "a whole number from 200"),
        ("safety: {wait_if_busy: maybe}", "true or false"),
        ("context: {bands: [1, 2]}", "a list of 4"),
        ("context: {bands: [4, 3, 2, 1]}", "`context.bands` must rise"),
        ("models: {x: {args: --fast}}", "`models.x.args` is wrong. Make it a list"),
        ("models: {x: {command: [agy, {prompt}]}}", "`models.x.command[1]` is wrong. Make it text in quotes"),
        ("projects: {/a: {thresholds: {wran: 1}}}", "in `projects./a`, unknown key `thresholds.wran`"),
        ("projects: {shop: {}}", "not a whole path"),
        ("projects: {/a: {projects: {}}}", "cannot be nested"),
        ("- a", "the file is wrong"),
        ("limits: {}\nlimits: {}", "line 2 repeats the key `limits`"),
        ("limits: {}\nLimits: {}", "`limits` is given twice"),
        ("limits:\n\tmode: ask", "line 2 has a tab"),
        ("models: [a\nlimits: {}", "starts on line 1"),
        ('paths: {context_dir: "C:\\Users"}', "Use single quotes"),
        ("limits: {}\n---\nsafety: {}", "line 2"),
        ("limits: !!python/object/apply:os.getcwd []", "line 1 has a YAML tag"),
        ("limits: {<<: 3}", "merges something"),
        ("limits: &a {mode: *a}", "Simplify"),
        ("limits: " + "[" * 5000, "Simplify"),
        ("%YAML 1.9\n---\n", "not valid YAML"),
        ("limits:\n  mode:\u00a0ask", "Line 2 has a no-break space"),
        ("limits: \0", "plain UTF-8"),
    ],
    ids=lambda value: value[:30],
)
def test_mistake_gets_one_line_that_names_it(text, said):
    with pytest.raises(UserError, match=r"\Aconfig\.yaml: [^\n]+\Z") as error:
        parsed(text)
    assert said in str(error.value)


@pytest.mark.parametrize("entry", ["[{0}, {0}, {0}]", "{{<<: [{0}, {0}, {0}]}}"])
def test_alias_bomb_is_refused(entry):
    levels = [f"  a{n}: &a{n} {entry.format(f'*a{n - 1}')}\n" for n in range(1, 40)]
    with pytest.raises(UserError, match="Simplify"):
        parsed("advanced:\n  a0: &a0 {x: 1}\n" + "".join(levels))


@pytest.mark.parametrize(
    "line",
    [
        'telegram: {{bot_token: "{}}}',
        "telegram: {{bot_token:{}}}",
        "telegram: {{bot_token: a, bot_token: {} }}",
        "telegram: {{bot_token: *{} }}",
        "telegram: {{bot_token: !{} }}",
        "telegram: {{bot_token: [{}]}}",
        "telegram: {{ {} }}",
        "telegram: {}",
        "channel: {}",
    ],
)
def test_error_never_quotes_a_token(line):
    with pytest.raises(UserError) as error:
        parsed(f"notifications:\n  {line.format(SECRET)}\n")
    assert "AAH" not in str(error.value)
    assert "7001" not in str(error.value)


@given(
    st.integers(0, len(CONTEXT_BUS)), st.integers(0, 30), st.text("-:{}[],&*!|>'\"%@?<#\t\n a1\\", max_size=6)
)
def test_damaged_file_loads_or_gets_one_line(at, cut, inserted):
    try:
        assert isinstance(parsed(CONTEXT_BUS[:at] + inserted + CONTEXT_BUS[at + cut :]), dict)
    except UserError as error:
        assert "\n" not in str(error)
