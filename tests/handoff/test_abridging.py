import pytest
from hypothesis import given
from hypothesis import strategies as st

from changeover.handoff.abridging import abridged_output, abridged_prose
from changeover.handoff.quoting import size

LOG = "".join(f"10:{n % 60:02} INFO worker-{n} handled batch {n * 7} in {n % 13}ms\n" for n in range(600))


@pytest.mark.parametrize(
    "remark", ["Amounts travel as integer pence.", "Kundennummern bleiben acht Stellen lang."]
)
def test_a_sentence_in_the_middle_of_a_paste_arrives_without_a_cue_word(project, agent, remark):
    with project.session(agent) as session:
        session.prompt(f"Here is the log\n{LOG}{remark}\n{LOG}What do you see?")
    assert remark in project.handoff(budget_tokens=1000).prompt


@pytest.mark.parametrize("budget", [600, 8000])
@pytest.mark.parametrize("error", ["KeyError: 'DB_PASSWORD'", "src/a.rs:3: error[E0308]: mismatched types"])
def test_an_error_deep_in_long_output_arrives(project, agent, error, budget):
    with project.session(agent) as session:
        session.prompt("Get the suite green.")
        session.command("make integration", f"{LOG}{error}\n{LOG}", exit_code=2)
    assert error in project.handoff(budget_tokens=budget).prompt


@given(st.lists(st.sampled_from(["\n", " ", "Never do it. ", "error: no", "é" * 70, "x1"]), max_size=300))
def test_an_abridged_text_fits_its_room(parts):
    for abridge in (abridged_output, abridged_prose):
        for room in (30, 120, 700):
            assert size(abridge("".join(parts), room)) <= room
