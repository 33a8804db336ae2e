from bridgezone.platform import layers, reference
from bridgezone.platform.entries import MAX_DEPTH, MAX_VALUES


def test_the_page_is_current():
    current = reference.PAGE.read_text(encoding="utf-8") == reference.page()
    assert current, "Run: python -m bridgezone.platform.reference"


def test_it_reaches_every_kind_of_section():
    page = reference.page()
    keys = ["zone.bridges.arity", "algorithm.clip", "algorithm.tau", "env.kwargs.nodes.count"]
    for key in [*keys, "roles.NAME.count", "role_attribute"]:
        assert f"| `{key}` |" in page


def test_the_stated_limits_are_the_real_ones():
    head = reference.page().partition(reference.MARKER)[0]
    for limit in (layers.MAX_BYTES // 1024, layers.MAX_FILES, MAX_VALUES, MAX_DEPTH):
        assert f"| {limit:,} " in head
