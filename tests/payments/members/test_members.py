import asyncio

import pytest

from payments import accounts, ledger, operator_keys, pins
from payments.errors import ActionRequired
from tests.support.files import post_file, xlsx

FILES = "/v1/operator/member-files"
ROLL = """Member No,Full Name,Mobile,Language,Opening Balance
M-0042,Amina Wekesa,0711000001,Kiswahili,"1,500.00"
0043,Brian Mwangi,0711000002,,
"""


@pytest.fixture
async def stack(start):
    return await start(works=False)


@pytest.fixture
async def operator(stack):
    return stack.client(await operator_keys.issue(stack.core, "Core banking", "test"))


async def bring_in(operator, data):
    return await post_file(operator, FILES, data, apply="true")


async def balance(stack, msisdn):
    account = await accounts.find(stack.core, msisdn)
    return (await ledger.balance(stack.core, account.id)).amount


def faults(report):
    return [(fault["line"], fault["code"]) for fault in report["faults"]]


async def test_a_preview_says_what_an_import_then_does_and_changes_nothing(stack, operator):
    preview = await post_file(operator, FILES, ROLL)
    assert (preview["new"], preview["credited"]) == (2, {"KES": "1500.00"})
    assert await stack.db.value("SELECT count(*) FROM accounts") == 0
    assert (await bring_in(operator, ROLL)).json == preview.json | {"preview": False}
    amina = await accounts.find(stack.core, "+254711000001")
    assert (amina.name, amina.language, amina.member_number) == ("Amina Wekesa", "sw", "M-0042")
    logged = await stack.db.rows(
        "SELECT action FROM audit_log WHERE actor = 'key:Core banking' ORDER BY id"
    )
    assert [row[0] for row in logged] == [*["member.new"] * 2, "wallet.credit", "members.import"]


async def test_a_second_run_keeps_the_pin_and_credits_nothing(stack, operator):
    await bring_in(operator, ROLL)
    amina = await accounts.find(stack.core, "+254711000001")
    with pytest.raises(ActionRequired):
        await pins.check(stack.core, amina.id, amina.msisdn, "0042", "as a PIN")
    given = pins.setup_proof(stack.core, amina.id, "m0042")
    await pins.replace(stack.core, amina.id, amina.msisdn, given, "4826", "first", first=True)
    resaved = xlsx(
        [
            ("Phone", "Name", "Member number", "Balance"),
            (711000002, "Brian K. Mwangi", 43, 20),
            (254711000001, "Amina Wekesa", "m 0042", 1500),
        ]
    )
    again = await bring_in(operator, resaved)
    assert (again["unchanged"], again["updated"], again["credited"]) == (1, 1, {"KES": "20.00"})
    await pins.check(stack.core, amina.id, amina.msisdn, "4826", "later")
    assert faults(await bring_in(operator, ROLL.replace("1,500", "9,500"))) == [
        (2, "opening_differs")
    ]
    assert await balance(stack, amina.msisdn) == 1500_00


async def test_imports_at_once_credit_once(stack, operator):
    roll = "phone,name,member no,balance\n" + "".join(
        f"0711{n:06},Member Name,{n},10\n" for n in range(1, 251)
    )
    reports = await asyncio.gather(*(bring_in(operator, roll) for _ in range(3)))
    assert sum(report["new"] for report in reports) == 250
    funding = "SELECT balance FROM ledger_accounts WHERE kind = 'funding'"
    assert await stack.db.value(funding) == -250 * 10_00


async def test_savings_never_go_to_a_stranger_or_to_two_phones(stack, operator):
    await stack.customer(None, name="Wekesa Amina")
    await stack.customer(None, name="Juma Hassan")
    guest = await accounts.find_or_open(stack.core, "+254711000003")
    report = await bring_in(operator, ROLL + "44,Neema Chebet,0711000003,,5\n")
    assert (report["linked"], report["new"], faults(report)) == (1, 1, [(3, "number_taken")])
    assert (await accounts.get(stack.core, guest.id)).member_number == "44"
    assert (await accounts.find(stack.core, "+254711000001")).pin_state == "set"
    moved = "member no,name,phone,balance\n044,Neema Chebet,0711000009,5\n45,Neema C,0711000003,5"
    assert faults(await bring_in(operator, moved)) == [
        (2, "member_number_taken"),
        (3, "number_taken"),
    ]


async def test_each_fault_is_named_and_the_sound_rows_go_ahead(operator):
    report = await bring_in(
        operator,
        """member number,name,phone,language,opening balance
1,Amina Wekesa,0711000001,en,-
1,Amina Wekesa,0711000001,en,-
2,Brian Mwangi,0711000002,,10
3,Brian Mwangi,0711000002,,10
4,Neema Chebet,2.54711E+11,,
,Juma Hassan,0711000005,,
6,,0711000006,,
7,Otieno Kamau,0711000007,Klingon,
8,Zawadi Mutua,0711000008,,(20)
9,Kiprop Abroad,+12025550104,,500
""",
    )
    assert report["new"] == 1
    assert [code for _, code in faults(report)] == [
        *("duplicate_row", "rows_disagree", "rows_disagree", "number_damaged"),
        *("invalid_member_number", "invalid_name", "unknown_language", "amount_not_positive"),
        "currency_mismatch",
    ]


async def test_members_come_as_json_too(stack, operator):
    member = {"msisdn": "0711000001", "name": "Amina W", "member_number": "7"}
    members = [member | {"opening_balance": "12.50"}, member | {"msisdn": "07"}]
    report = await operator.post("/v1/operator/members?apply=true", members=members)
    assert (report["new"], faults(report)) == (1, [(2, "invalid_msisdn")])
    assert await balance(stack, "+254711000001") == 12_50


async def test_the_commands_issue_a_key_import_and_revoke(stack, tmp_path):
    operator = stack.client((await stack.cli("operator-key", "issue", "Head office"))[1].strip())
    (file := tmp_path / "members.csv").write_text(ROLL + "44,No Phone,,,\n")
    code, shown = await stack.cli("members", "import", file, "--apply")
    assert (code, shown.splitlines()[0]) == (1, "Line 4: The phone number is empty.")
    assert (await post_file(operator, FILES, ROLL))["unchanged"] == 2
    assert [key.holder for key in await operator_keys.every(stack.core)] == ["Head office"]
    await stack.cli("operator-key", "revoke", "Head office")
    assert (await post_file(operator, FILES, ROLL)).status == 401


async def test_there_is_no_import_when_wallets_live_elsewhere(start):
    stack = await start(works=False, wallets=False)
    operator = stack.client(await operator_keys.issue(stack.core, "Core banking", "test"))
    assert (await bring_in(operator, ROLL))["code"] == "wallets_off"
