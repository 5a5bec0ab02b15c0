"""Search by meaning, on the real model. The hub's client reads its settings once, so these use processes."""

import json
import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow


def recall(query, **env):
    command = [sys.executable, "-m", "changeover", "recall", "--json", query]
    result = subprocess.run(command, env=os.environ | env, capture_output=True, encoding="utf-8", check=True)
    return [hit["text"] for hit in json.loads(result.stdout)], result.stderr


@pytest.fixture(autouse=True)
def conversation(project):
    project.configure(semantic=True)
    project.talk(
        "s1",
        ("Customers are being billed twice.", "The logo is blue now."),
        ("Upgrade the compiler.", "It fails with E0432."),
    )


def test_a_paraphrase_is_found_beside_an_exact_word(project, pytestconfig):
    cache = {"HF_HUB_CACHE": str(pytestconfig.rootpath / ".models_cache")}
    hits, warning = recall("duplicate payment charges", **cache)
    if "did not load" in warning and not os.environ.get("CI"):
        pytest.skip(warning)

    assert hits == ["Customers are being billed twice."]
    hits, _ = recall("E0432 duplicate payment charges", **cache, HF_HUB_OFFLINE="1")
    assert set(hits[:2]) == {"It fails with E0432.", "Customers are being billed twice."}
    project.configure(semantic=False)
    assert recall("duplicate payment charges", **cache) == ([], "")


def test_without_the_model_keywords_still_answer_and_say_so(tmp_path):
    hits, warning = recall("compiler", HF_HUB_CACHE=str(tmp_path / "empty"), HF_HUB_OFFLINE="1")
    assert hits == ["Upgrade the compiler."]
    assert "keyword only" in warning
