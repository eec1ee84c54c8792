import re

import pytest

from config.settings import SettingsError, load_settings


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


def test_settings_have_no_default_secrets_and_errors_quote_none(tmp_path):
    path = tmp_path / "dialpay.toml"
    path.write_text('database_url = "x"\nprot = 1\n[keys]\n1 = "too-short-secret"\n')
    with pytest.raises(SettingsError) as refused:
        load_settings(path)
    message = str(refused.value)
    assert all(name in message for name in ("redis_url", "public_url", "keys.1", "prot"))
    assert "too-short-secret" not in message


def test_variables_override_the_file(tmp_path, monkeypatch):
    path = tmp_path / "dialpay.toml"
    path.write_text('database_url = "x"\nredis_url = "y"\npublic_url = "z"\n[http]\nport = 1\n')
    monkeypatch.setenv("DIALPAY_HTTP__PORT", "2")
    monkeypatch.setenv("DIALPAY_KEYS__1", "k" * 32)
    settings = load_settings(path)
    assert (settings.http.port, list(settings.keys)) == (2, [1])
