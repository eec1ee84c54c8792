import re


async def test_an_operator_sets_up_a_payment(start):
    stack = await start(works=False)
    _, created = await stack.cli("merchant", "create", "Duka la Juma", "--fee-percent", "1.5")
    till, key = re.search(r"till (\d+).*once: (\S+)", created, re.S).groups()
    assert "approved" in (await stack.cli("merchant", "approve", till))[1]
    weak = await stack.cli("customer", "enrol", "0711000009", "Juma Hassan", "--pin", "1234")
    assert weak[0] == 1 and "easy to guess" in weak[1] and "Traceback" not in weak[1]
    await stack.cli("customer", "enrol", "0711000009", "Juma Hassan", "--pin", "4826")
    credited = await stack.cli("customer", "credit", "711000009", "1,000", "--reference", "s1")
    assert credited == (0, "Balance: KES 1,000.00\n")
    _, new_key = await stack.cli("merchant", "rotate-key", till)
    assert (await stack.client(key).get("/v1/balance")).status == 401
    made = await stack.client(new_key.strip()).post(
        "/v1/payment-requests", msisdn="0711000009", amount="200", currency="KES"
    )
    assert (made["status"], made["fee"]) == ("pending", "3.00")
