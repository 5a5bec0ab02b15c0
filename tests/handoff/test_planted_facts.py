from benchmarks.facts import measure


def test_every_fact_arrives_within_4000_tokens_and_no_secret_does(agent, tmp_path):
    score = measure(agent, tmp_path, size_bytes=5_000_000, budget_tokens=4000)
    assert (score.lost, score.leaked) == ([], [])
    assert score.tokens <= 4000
