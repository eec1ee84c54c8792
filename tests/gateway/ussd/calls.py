"""Shortcuts for tests that hold a phone."""

from prometheus_client import REGISTRY

from simulators.ussd import Phone
from tests.support.stack import eventually

CODE, EXAMPLE = "*384*1#", "*384*2#"


def phone_of(stack, msisdn, dialect="africastalking", gateway_url=None):
    demo = stack.world.demo
    if gateway_url:
        urls = {
            name: url.replace(stack.url, gateway_url) for name, url in demo["ussd_urls"].items()
        }
        demo = demo | {"ussd_urls": urls}
    return Phone.in_demo(stack.http, demo, msisdn, dialect)


async def at_pin_screen(stack, customer, dialect, gateway_url=None):
    phone = phone_of(stack, customer.msisdn, dialect, gateway_url)
    await phone.dial(CODE)
    assert "PIN" in (await phone.choose("Pay")).text
    return phone


def metric(name, **labels):
    return REGISTRY.get_sample_value(f"dialpay_ussd_{name}", labels) or 0


async def until_metric(name, value, **labels):
    async def reached():
        return metric(name, **labels) == value

    await eventually(reached)
