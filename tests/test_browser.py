from tests.browser import open_page


def test_requests_and_errors_are_noticed(tmp_path):
    """Otherwise the pages' tests, which expect none, would prove nothing."""
    path = tmp_path / "a page.html"
    path.write_text('<img src="beside.png"><script>alert("hi"); missing()</script>')
    with open_page(path) as visit:
        assert visit.requests == [(tmp_path / "beside.png").as_uri()]
        assert "alert: hi" in visit.errors
        assert any("missing" in error for error in visit.errors)
