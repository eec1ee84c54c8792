import pytest

from config.settings import SettingsError, load_settings

STORES = 'database_url = "postgresql://db/x"\nredis_url = "redis://cache"\n'
LEAST = f'{STORES}public_url = "https://pay.example.com/"\nkeys.1 = "{"k" * 32}"\n'


@pytest.fixture
def load(tmp_path):
    def load(text):
        (path := tmp_path / "dialpay.toml").write_bytes(text.encode())
        return load_settings(path)

    return load


def test_settings_have_no_default_secrets_and_errors_quote_none(load):
    with pytest.raises(SettingsError) as refused:
        load('prot = 1\n[keys]\n1 = "too-short-secret"\n')
    message = str(refused.value)
    assert all(name in message for name in ("redis_url", "public_url", "keys.1", "prot"))
    assert "too-short-secret" not in message


def test_variables_override_the_file(load, monkeypatch):
    monkeypatch.setenv("DIALPAY_HTTP__PORT", "2")
    monkeypatch.setenv("DIALPAY_KEYS__2", "k" * 32)
    settings = load(f"{LEAST}[http]\nport = 1\n")
    assert (settings.http.port, sorted(settings.keys)) == (2, [1, 2])


def test_a_currencys_limits_hold_in_any_case(load, monkeypatch):
    monkeypatch.setenv("DIALPAY_LIMITS__AMOUNTS__UGX__PER_PAYMENT", "7")
    monkeypatch.setenv("DIALPAY_LIMITS__AMOUNTS__UGX__PER_DAY", "8")
    limits = load(f"{LEAST}[limits.amounts.kes]\nper_payment = 5\nper_day = 6\n").limits
    assert [limits.for_currency(code).per_payment for code in ("KES", "UGX")] == [5, 7]


def test_a_file_as_people_save_and_type_it(load):
    settings = load(f'\ufeff{LEAST}country = "ug"\nlog_level = "INFO"\n'.replace("\n", "\r\n"))
    assert (settings.country, settings.log_level) == ("UG", "info")
    assert settings.public_url == "https://pay.example.com"


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("DATABASE_URL", "db.example.net/sesame", "must start with postgresql://"),
        ("DATABASE_URL", "postgresql://me:sesame/1@db/x", "percent-encode"),
        ("REDIS_URL", "sesame:6379", "must start with redis://"),
        ("PUBLIC_URL", "pay.example.com", "must start with https://"),
        ("PUBLIC_URL", "https://example.com/pay", "with no path"),
        ("COUNTRY", "Kenya", "two letters"),
        ("LOG_LEVEL", "loud", "'warning'"),
        ("ACTIVE_KEY", "2", "one of the keys"),
        ("LIMITS__AMOUNTS__KES", '{"per_payment": -1, "per_day": 1}', "greater than 0"),
        ("HTTP__PORT", "80800", "65535"),
        ("HTTP__TRUSTED_PROXIES", "10.0.0.0/8", "Write lists as"),
    ],
)
def test_a_bad_value_is_named_at_the_start(load, monkeypatch, name, value, message):
    monkeypatch.setenv(f"DIALPAY_{name}", value)
    with pytest.raises(SettingsError, match=message) as refused:
        load(LEAST)
    assert "sesame" not in str(refused.value)
