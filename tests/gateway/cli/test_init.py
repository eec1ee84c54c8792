import re
import tomllib

import pytest
from typer.testing import CliRunner

from config.settings import Settings, SettingsError, exact_settings, load_settings
from gateway.cli.main import build_app


def init(path, *options):
    arguments = ["init", "--config", str(path), *options]
    assert CliRunner().invoke(build_app(), arguments, catch_exceptions=False).exit_code == 0
    return load_settings(path)


def test_each_file_is_private_and_has_secrets_of_its_own(tmp_path):
    name = 'Wanjiku\'s "Sacco" $key \\ Société'
    first, second = init(tmp_path / "a", "--operator-name", name), init(tmp_path / "b")
    assert first.operator_name == name
    assert (tmp_path / "a").stat().st_mode & 0o777 == 0o600
    secrets = [s for each in (first, second) for s in (each.keys[1], each.http.metrics_token)]
    assert len({secret.get_secret_value() for secret in secrets}) == 4


def test_nothing_is_overwritten_and_nothing_bad_is_written(tmp_path):
    (path := tmp_path / "dialpay.toml").write_text("mine")
    with pytest.raises(SettingsError, match="left alone"):
        init(path)
    with pytest.raises(SettingsError, match="public_url"):
        init(tmp_path / "other.toml", "--public-url", "pay.example.com")
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("dialpay.toml", "mine")]


def test_every_commented_setting_can_be_switched_on(tmp_path):
    init(path := tmp_path / "dialpay.toml")
    values = tomllib.loads(re.sub(r"^# ", "", path.read_text(), flags=re.MULTILINE))
    settings = exact_settings(values)
    assert list(settings.providers.root) == ["mpesa", "momo", "stripe", "operator_wallet"]
    assert settings.notify.webpush and settings.ussd.aggregators and settings.redis_sentinels
    assert set(Settings.model_fields) - set(values) == {
        "database_pool_size",
        "log_level",
        "menus",
        "settlement",
    }
