"""Every ```sh block of the manual, run against a demo: one shell and one directory for each page.

Commands that install or start Dialpay are in ```console blocks. tests/deploy/test_installing.py,
which is long, does what they say.
"""

import re

import pytest

from tests.support.manual import PAGES, ROOT, blocks_of, name_of, run_blocks, running_demo
from tests.support.stack import DIALPAY

# test_go_live.py follows that page, which starts from nothing.
_WITH_EXAMPLES = [page for page in PAGES if blocks_of(page) and page.name != "go-live.md"]
_SIGN_IN = r"""
curl $DIALPAY/v1/auth/codes -d '{"msisdn": "'$PHONE'"}' >/dev/null
until CODE=$(curl $SIMULATOR/phones/$PHONE/messages |
  grep -oE '"text": "[^"]*code[^"]*' | grep -owE '[0-9]{6}'); do sleep 0.1; done
curl $DIALPAY/v1/auth/payer-sessions -d '{"msisdn": "'$PHONE'", "code": "'$CODE'", "pin": "'$PIN'"}'
"""


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("manual")


@pytest.fixture(scope="module")
def variables(home):
    command = [*DIALPAY, "demo", "--port", "0", "--data-dir", home / ".demo"]
    with running_demo(command, home / ".demo") as demo:
        known = {
            "DIALPAY": demo["base_url"],
            "SIMULATOR": demo["simulator_url"],
            "API_KEY": demo["merchants"][0]["api_key"],
            "DIALPAY_CONFIG": demo["config"],
        }
        payer = {"PHONE": demo["customers"][0]["msisdn"], "PIN": demo["customers"][0]["pin"]}
        session = run_blocks([_SIGN_IN], home / "sign-in", known | payer)
        yield known | {"PAYER_TOKEN": re.search(r'dp_payer[^"]*', session)[0]}


@pytest.mark.parametrize("page", _WITH_EXAMPLES, ids=name_of)
def test_the_examples_run(page, variables, home, tmp_path):
    (directory := tmp_path / "page").mkdir()
    (directory / ".demo").symlink_to(home / ".demo")
    run_blocks(blocks_of(page), directory, variables)


def test_a_refused_call_fails_a_page_even_where_the_shell_ignores_it(variables, tmp_path):
    with pytest.raises(AssertionError, match="Failed: curl"):
        run_blocks(['echo "$(curl $DIALPAY/v1/balance)"'], tmp_path / "page", variables)


def test_make_targets_exist():
    named = {m for p in PAGES for m in re.findall(r"(?:^|`)make ([a-z-]+)", p.read_text(), re.M)}
    targets = set(re.findall(r"^([a-z-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE))
    assert named and named <= targets
