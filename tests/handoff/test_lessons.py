import pytest


@pytest.mark.parametrize(
    "remark",
    ["The orjson encoder didn’t work with Decimal.", "I tried orjson, and it chokes on Decimal."],
)
def test_an_early_dead_end_in_prose_outlasts_many_later_choices(project, agent, remark):
    with project.session(agent) as session:
        session.prompt("Speed up the export.")
        session.say(remark)
        for length in range(1, 60):
            session.say(f"I decided to rename {'x' * length}.")
    assert remark in project.handoff().prompt


def test_the_unticked_boxes_of_a_reply_arrive_as_todos(project, agent):
    with project.session(agent) as session:
        session.prompt("Port the job.")
        session.reply("Left:\n- [x] Port it\n- [ ] Update the runbook")
    assert "```agent\n[pending] Update the runbook\n```" in project.handoff().prompt


def test_a_reversal_that_only_the_reply_ties_to_its_decision_is_kept_with_it(project):
    with project.session() as session:
        for prompt, reply in [
            ("Always queue jobs in Redis.", "Fine."),
            ("Ops want Postgres.", "Redis goes."),
        ]:
            session.prompt(prompt)
            session.reply(reply)
        for length in range(1, 60):
            session.prompt(f"Tidy the module {'x' * length}.")
            session.reply("Tidied.")
    prompt = project.handoff(budget_tokens=600).prompt
    assert "Always queue jobs in Redis." in prompt
    assert "Ops want Postgres." in prompt
