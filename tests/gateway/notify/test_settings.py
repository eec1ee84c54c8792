import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from pydantic import ValidationError

from config.notify import NotifySettings, WebPush
from gateway.notify.sms import lane_for
from simulators.messaging.keys import pem_of

AFRICASTALKING = {"username": "u", "api_key": "k"}
TWILIO = {"account_sid": "AC", "auth_token": "t", "sender": "Acme"}


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\\n"])
def test_a_key_is_read_however_its_lines_were_saved(newline):
    pem = pem_of(ec.generate_private_key(ec.SECP256R1()))
    read = WebPush(private_key=pem.replace("\n", newline), contact="mailto:a@b.example")
    assert read.private_key.get_secret_value().split() == pem.split()


@pytest.mark.parametrize(
    "key",
    ["/keys/push.p8", pem_of(ec.generate_private_key(ec.SECP384R1()))],
    ids=["a path", "another curve"],
)
def test_a_key_that_cannot_sign_is_refused_at_start_up(key):
    with pytest.raises(ValidationError, match="unencrypted P-256 private key"):
        WebPush(private_key=key, contact="mailto:a@b.example")


def test_each_number_has_at_most_one_sms_service():
    with pytest.raises(ValidationError, match="take the same numbers"):
        NotifySettings(africastalking=AFRICASTALKING, twilio=TWILIO)
    settings = NotifySettings(
        africastalking=AFRICASTALKING | {"countries": ["KE"]}, twilio=TWILIO | {"countries": ["US"]}
    )
    numbers = "+254722000555", "+12025550123", "+256772000103"
    assert [lane_for(settings, number) for number in numbers] == ["africastalking", "twilio", None]
