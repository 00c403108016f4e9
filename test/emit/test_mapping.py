import re

from support import ROOT, shared


def test_every_name_of_the_specified_mapping_is_checked():
    [mapping] = shared("seeds").glob("000_*")
    names = set(re.findall(r"AscendC::(\w+)", mapping.read_text(encoding="utf-8")))
    tests = "\n".join(path.read_text() for path in (ROOT / "test" / "emit").glob("*.mlir"))
    checked = set(re.findall(r"AscendC::(\w+)", "\n".join(re.findall(r"// CHECK.*", tests))))
    assert len(names) > 50
    assert names - checked == set()
