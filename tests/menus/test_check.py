import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from config.menus import MenuSettings
from config.settings import SettingsError
from menus.catalogues import check_catalogues
from menus.engine.check import check_flow
from menus.engine.flow import Flow, FlowError
from menus.engine.screens import Ask, Choice, Confirm, End, Menu, Resume
from menus.flows import example
from menus.service import load_directory
from menus.testing import Phone
from tests.support.stack import DIALPAY

DOCS = Path(__file__).parents[2] / "docs"


def kinds(screens, **options):
    return [(f.kind, f.where) for f in check_flow(Flow("f", screens, **options))]


def write_po(path, *pairs):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f'msgid "{msgid}"\nmsgstr "{text}"\n\n' for msgid, text in pairs))


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def test_unreachable_screens_and_dead_ends():
    screens = {
        "a": Menu("A", Choice("Loop", "b"), Choice("End", "c")),
        "b": Ask("B", into="b", then="b"),
        "c": End("C"),
        "d": End("D"),
    }
    assert kinds(screens) == [("dead end", "f.b"), ("unreachable", "f.d")]


@pytest.mark.parametrize(
    "screen",
    [
        End("{x}"),
        Confirm("{x}", Choice("Yes", "z")),
        Menu("", Choice("{x}", "z")),
        Ask("{x}", into="y", then="z"),
    ],
)
def test_overflow_is_judged_with_fields_at_their_widest(screen):
    screens = {"a": Menu("A", Choice("B", "b"), Choice("Z", "z")), "b": screen, "z": End("Z")}
    assert kinds(screens) == []
    assert kinds(screens, widths={"x": 121}) == [("overflow", "f.b")]


def test_a_flows_own_catalogue_is_checked_and_used(tmp_path):
    write_po(tmp_path / "sw/f.po", ("Hello", "Habari"), ("Bye {x}", "Kwaheri {y}"))
    screens = {"a": Menu("Hello", Choice("Leave", "b")), "b": End("Bye {x}")}
    options = {"locale": tmp_path, "languages": ("en", "sw")}
    assert kinds(screens, **options) == [("missing translation", "f.a"), ("wrong fields", "f.b")]
    assert Phone(Flow("f", screens, **options), language="sw").dial().text == "Habari\n1 Leave"


def test_each_catalogue_finding(tmp_path):
    (tmp_path / "words.py").write_text('A = N_("One {n}")\nB = f"{N_(\'Two\')}"\n')
    write_po(tmp_path / "sw/a.po", ("One {n}", "Moja {n"), ("Old", "Zamani"))
    write_po(tmp_path / "fr/a.po", ("One {n}", "Un {n}"), ("Two", "Deux"))
    write_po(tmp_path / "fr/b.po", ("Two", "2"))
    assert [finding.kind for finding in check_catalogues([tmp_path], tmp_path)] == [
        "conflict",
        "unused translation",
        "wrong fields",
        "missing translation",
    ]


def test_a_flow_that_leads_nowhere_or_cannot_be_loaded_is_refused_by_name():
    with pytest.raises(FlowError, match="'gone', which is not a screen"):
        Flow("f", {"a": Menu("A", Choice("B", "gone"))})
    for path in ["no_such_module:flow", "menus.flows.example:nothing", "menus.flows.example:End"]:
        with pytest.raises(SettingsError, match=path):
            load_directory(MenuSettings(flows={"*1#": path}), "*2#")


def test_our_own_flows_and_catalogues_have_no_findings(tmp_path):
    code, output = run(*DIALPAY, "menus", "check", cwd=tmp_path)
    assert code == 0 and "Findings: 0." in output, output
    assert check_flow(example.flow) == []


def test_the_test_phone_fails_with_the_screen_and_can_resume():
    with pytest.raises(AssertionError, match="Expected 'Loans', but menu shows:\nAirtime"):
        Phone(example.flow).dial().sees("Loans")
    screens = {
        "resume": Resume(otherwise="a"),
        "a": Ask("A", into="a", then="b"),
        "b": Ask("B after {a}", into="b", then="c", resumable=True),
        "c": End("C"),
    }
    phone = Phone(Flow("f", screens, home="a"))
    phone.dial().send("x").dial().choose("Continue").sees("B after x").send("y").is_ended()
    phone.dial().is_at("a")


def test_the_page_on_writing_a_flow_runs_as_written(tmp_path):
    page = (DOCS / "flows.md").read_text()
    for code, name in re.findall(r"```python\n(# (\w+\.py)\n.*?)```", page, re.DOTALL):
        (tmp_path / name).write_text(code)
    taught = (tmp_path / "airtime.py").read_text().split("\n", 1)[1]
    assert Path(example.__file__).read_text().endswith(taught)
    assert "1 passed" in run(sys.executable, "-m", "pytest", cwd=tmp_path)[1]
    assert "confirm --> sent: 1" in run(*DIALPAY, "menus", "graph", "airtime:flow", cwd=tmp_path)[1]
    code, output = run(*DIALPAY, "menus", "check", "airtime:flow", "--septets", "60", cwd=tmp_path)
    assert code == 1 and "example.confirm: overflow" in output
    loans = runpy.run_path(tmp_path / "loans.py")["flow"]
    assert check_flow(loans) == []
    Phone(loans).dial("5001").choose("Yes").is_at("refused")


def test_a_broken_catalogue_is_named_when_its_flow_is_loaded(tmp_path):
    write_po(tmp_path / "fr/f.po", ("Bye", "Salut"))
    (tmp_path / "fr/g.po").write_text("Bye = Salut")
    with pytest.raises(ValueError, match=r"g\.po is not a \.po file"):
        Flow("f", {"a": End("Bye")}, locale=tmp_path)
