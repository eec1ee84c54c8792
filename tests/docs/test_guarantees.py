import re

from simulators.chaos.checker import PROMISES, THOROUGH
from tests.support.manual import ROOT

PAGE = (ROOT / "docs/guarantees.md").read_text()


def test_the_tests_that_it_names_exist():
    source = "".join(path.read_text() for path in (ROOT / "tests").rglob("test_*.py"))
    named = set(re.findall(r"`(test_\w+)`", PAGE))
    assert named and named - set(re.findall(r"def (test_\w+)", source)) == set()


def test_it_has_a_section_for_each_promise_that_the_fault_run_checks():
    assert set(PROMISES) - set(re.findall(r"^## (.+)$", PAGE, re.MULTILINE)) == {THOROUGH}
