"""test_docs.py runs the suite in examples/lit. The page must quote it as it is."""

from support import ROOT


def test_the_page_quotes_the_suite():
    page = (ROOT / "docs" / "embedding.md").read_text()
    for name in ("lit.cfg", "double.mlir"):
        assert f"```text\n{(ROOT / 'examples' / 'lit' / name).read_text()}```" in page
