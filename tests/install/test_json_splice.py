import json

from hypothesis import given
from hypothesis import strategies as st

from changeover.install import json_splice

texts = st.text(' a/*"\\,]}é\n', max_size=5)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=8,
)
gaps = st.sampled_from(["", "", " ", "\n", "\n\t", "\r\n  ", ' // "a", ]\n', "/* } // */", "\n\n"])


def written(draw, value):
    """`value` with any spacing, comments and trailing commas."""
    if isinstance(value, dict):
        members = [f"{json.dumps(key)}{draw(gaps)}:{written(draw, item)}" for key, item in value.items()]
    elif isinstance(value, list):
        members = [written(draw, item) for item in value]
    else:
        return draw(gaps) + json.dumps(value) + draw(gaps)
    opening, closing = "{}" if isinstance(value, dict) else "[]"
    comma = draw(st.sampled_from(["", ","])) if members else ""
    return f"{draw(gaps)}{opening}{draw(gaps)}{','.join(members)}{comma}{draw(gaps)}{closing}{draw(gaps)}"


def containers(value, keys=()):
    if isinstance(value, dict | list):
        yield keys, value
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from containers(value[key], (*keys, key))


@st.composite
def documents(draw):
    tree = json.loads(json.dumps(draw(st.dictionaries(texts, values, max_size=4))))
    return written(draw, tree), tree, *draw(st.sampled_from(list(containers(tree))))


@given(documents(), values)
def test_adding_then_deleting_restores_every_byte(document, value):
    text, tree, keys, container = document
    key = "new" if isinstance(container, dict) else len(container)

    added = json_splice.put(text, (*keys, key), value)

    container.update(new=value) if key == "new" else container.append(value)
    assert json_splice.parse(added) == tree
    assert json_splice.delete(added, (*keys, key)) == text


@given(documents(), values, st.data())
def test_any_member_can_be_replaced_and_deleted(document, value, data):
    text, tree, keys, container = document
    if not container:
        return
    key = data.draw(
        st.sampled_from(list(container) if isinstance(container, dict) else range(len(container)))
    )

    container[key] = value
    assert json_splice.parse(json_splice.put(text, (*keys, key), value)) == tree
    del container[key]
    assert json_splice.parse(json_splice.delete(text, (*keys, key))) == tree


def test_addition_follows_the_layout_and_leaves_a_comment_on_its_line():
    text = '{\r\n\t"a": 1 // one\r\n}'
    assert json_splice.put(text, ("b",), [2]) == '{\r\n\t"a": 1, // one\r\n\t"b": [\r\n\t\t2\r\n\t]\r\n}'
