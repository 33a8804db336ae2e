from bridgezone.platform import reference


def test_the_page_is_current():
    current = reference.PAGE.read_text(encoding="utf-8") == reference.page()
    assert current, "Run: python -m bridgezone.platform.reference"


def test_it_reaches_every_kind_of_section():
    page = reference.page()
    keys = ["zone.bridges.arity", "algorithm.clip", "algorithm.tau", "env.kwargs.nodes.count"]
    for key in [*keys, "roles.NAME.count", "role_attribute"]:
        assert f"| `{key}` |" in page
