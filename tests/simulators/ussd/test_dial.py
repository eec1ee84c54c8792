"""`dialpay dial` and its scripts, against a running gateway."""

import json

import pytest

from simulators.server import loopback_socket, run_world
from simulators.ussd import Caller, Phone, Screen, ScriptError

PAY = """# Pay once.
dial
expect pay kes
choose Pay
wait 0.01
lose {pin}
repeat
expect Paid
ended
"""


@pytest.fixture
async def scene(start, tmp_path):
    stack = await start(works=False)
    customer = await stack.customer("1000")
    request = await (await stack.merchant()).ask(customer.msisdn, "150.00")
    demo = stack.world.demo | {"customers": [{"msisdn": customer.msisdn, "pin": customer.pin}]}
    (tmp_path / "demo.json").write_text(json.dumps(demo))
    return stack, customer, request


async def test_replies_from_a_pipe_pay_the_demos_first_customers_request(scene, tmp_path):
    stack, customer, _ = scene
    typed = f"/repeat\n1\n{customer.pin}\n"
    code, output = await stack.cli("dial", "--data-dir", tmp_path, stdin=typed)
    assert code == 0 and output.count("| 1 Pay\n") == 2, output
    assert output.endswith("/160 septets, ended\n")
    assert await customer.balance() == "850.00"


async def test_a_code_that_beem_cannot_carry_is_refused(scene, tmp_path):
    code, output = await scene[0].cli("dial", "*384*2#", "--dialect=beem", "--data-dir", tmp_path)
    assert code == 2 and "Beem does not" in output


async def test_a_pushed_prompt_is_answered_in_the_terminal(scene, tmp_path):
    stack, customer, request = scene
    assert await stack.process.prompter.push(customer.msisdn, request)
    code, output = await stack.cli("dial", "--data-dir", tmp_path, "--prompt", stdin="1\n/pin\n")
    assert code == 0 and "> pin\n" in output
    assert await customer.balance() == "850.00"


async def test_a_script_saved_on_windows_plays_against_any_url(scene, tmp_path):
    stack, customer, _ = scene
    script = tmp_path / "pay.txt"
    script.write_text(PAY.format(pin=customer.pin).upper(), encoding="utf-8-sig", newline="\r\n")
    url = stack.world.demo["ussd_urls"]["flares"]
    options = ("--url", url, "--dialect", "flares", "--phone", "0711 000 001", "--script", script)
    assert (await stack.cli("dial", "*384*1#", *options))[0] == 0
    assert await customer.balance() == "850.00"
    code, output = await stack.cli("dial", "*384*1#", *options)
    assert code == 1 and "Line " in output and "Traceback" not in output


@pytest.mark.parametrize(
    ("script", "fault"),
    [
        ("dial\nexpect 151", "Line 2: Expected '151'"),
        ("dial\n\nended", "Line 3: Expected a last screen"),
        ("dial\nchoose Lend", "No choice says 'Lend'"),
        ("dial\ndrop\nsend 1", "Line 3: No dialogue is open"),
        ("dial\nchoose Pay\npin\nsned 1", "Line 4: 'sned' is not a step"),
        ("wait soon", "wait takes seconds"),
        ("# Nothing", "no steps"),
    ],
)
async def test_a_script_that_fails_says_where(scene, script, fault):
    stack, customer, _ = scene
    phone = Phone.in_demo(stack.http, stack.world.demo, customer.msisdn)
    with pytest.raises(ScriptError, match=fault):
        await Caller(phone, "*384*1#", customer.pin).play(script)
    assert await customer.balance() == "1000.00"


@pytest.mark.parametrize(("text", "septets"), [("Pay é", 5), ("[€]", 6), ("ê" * 80, 183)])
def test_a_screens_length(text, septets):
    assert Screen(text, False, 160).septets == septets


async def test_callback_urls_survive_a_restart(world, tmp_path):
    async with run_world(loopback_socket(), world.gateway_url, world.state_dir) as again:
        assert again.demo["ussd_urls"] == world.demo["ussd_urls"]
    async with run_world(loopback_socket(), world.gateway_url, tmp_path / "other") as other:
        assert other.demo["ussd_urls"] != world.demo["ussd_urls"]
