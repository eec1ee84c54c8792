"""The description is valid, and generated calls get only answers that it describes."""

import asyncio
import copy
import re
import uuid

import pytest
import requests
import schemathesis
from hypothesis import Phase, given, settings
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from gateway.api.mounting import REALMS, route_table
from gateway.api.openapi import describe_api
from payments import operator_keys, sign_in
from tests.support.stack import PIN

CHECKS = [
    not_a_server_error,
    status_code_conformance,
    content_type_conformance,
    response_schema_conformance,
]
FILE = b"Phone,Name,Member number,Amount\n0711000077,Neema Kamau,M7,100\n"
PLAN = {"amount": "50.00", "frequency": "weekly"}


def operations_of(document):
    return [operation for path in document["paths"].values() for operation in path.values()]


def test_the_description_is_valid_and_its_names_are_unique():
    document = describe_api("https://pay.example.com")
    schemathesis.openapi.from_dict(copy.deepcopy(document)).validate()
    operations = operations_of(document)
    assert len({o["operationId"] for o in operations}) == len(list(route_table()))
    assert [o["operationId"] for o in operations if not o["summary"]] == []
    # Two types of one name would each be named after their module.
    types = document["components"]["schemas"]
    assert [name for name in types if not re.fullmatch(r"[A-Z][A-Za-z]+", name)] == []
    assert set(re.findall(r"#/components/schemas/([^']+)", str(document))) == set(types)


def test_files_and_parameters_are_described():
    paths = describe_api("https://pay.example.com")["paths"]
    download = paths["/v1/bulk-uploads/{id}/results.csv"]["get"]
    assert list(download["responses"]["200"]["content"]) == ["text/csv"]
    assert [(p["name"], p["in"]) for p in download["parameters"]] == [("id", "path")]
    assert "application/octet-stream" in paths["/v1/bulk-uploads"]["post"]["requestBody"]["content"]
    query = {p["name"]: p["schema"] for p in paths["/v1/payment-requests"]["get"]["parameters"]}
    assert query["limit"] == {"type": "integer", "minimum": 1, "maximum": 500, "default": 100}
    assert query["cursor"] == {"type": "string", "maxLength": 64}


async def set_scene(stack):
    """Tokens by realm, ids by the part of a path before them, and sound values by field name."""
    merchant = await stack.merchant(msisdn="+254722000101")
    payer, shop = await stack.customer("200000"), merchant.api
    paid = await merchant.ask(payer.msisdn, "5000")
    await payer.pay(paid)
    link = await shop.post("/v1/payment-links", amount="50.00", currency="KES")
    schedule = await shop.post("/v1/schedules", msisdn=payer.msisdn, currency="KES", **PLAN)
    key = {"Idempotency-Key": "file"}
    upload = await shop.call("POST", "/v1/bulk-uploads", data=FILE, headers=key)
    hook = f"{stack.world.url}/hook"
    ids = {
        "payment-requests": paid,
        "requests": await merchant.ask(payer.msisdn),
        "refunds": (await shop.post(f"/v1/payment-requests/{paid}/refunds", amount="1"))["id"],
        "payouts": (await shop.post("/v1/payouts", amount="50"))["id"],
        "payment-links": link["id"],
        "checkouts": link["code"],
        "schedules": schedule["id"],
        "bulk-uploads": upload["id"],
        "webhook-endpoints": (await shop.post("/v1/webhook-endpoints", url=hook))["id"],
        "blocks": (await stack.merchant("Another Shop")).id,
    }
    stranger = "+254722000555"
    await stack.api.post("/v1/auth/codes", msisdn=stranger)
    code = sign_in.code_for(stack.core, await stack.db.value("SELECT id FROM sign_in_codes"))
    guest = await stack.api.post("/v1/auth/guest-sessions", msisdn=stranger, code=code)
    tokens = {
        "merchant": shop.token,
        "payer": payer.api.token,
        "guest": guest["token"],
        "operator": await operator_keys.issue(stack.core, "test", "test"),
    }
    values = PLAN | {"msisdn": payer.msisdn, "currency": "KES", "pin": PIN, "url": hook}
    return tokens, ids, values | {"method": "mobile_money", "payee_id": merchant.id}


class Fuzzer:
    """Random values seldom get past the first check, so each is also tried in a sound call."""

    def __init__(self, url, session, token, ids, values):
        self.url, self.session, self.ids, self.values = url, session, ids, values
        self.headers = {"Authorization": f"Bearer {token}"}
        self.statuses = set()

    def send(self, case):
        response = case.call(self.url, self.session, self.headers)
        self.statuses.add(response.status_code)
        case.validate_response(response, checks=CHECKS)

    def send_variants(self, case):
        self.send(case)
        for collection, name in re.findall(r"([\w-]+)/{(\w+)}", case.path):
            case.path_parameters[name] = self.ids.get(collection, "x_0")
        sound = {}
        if isinstance(generated := case.body, dict):
            sound = {name: self.values.get(name, value) for name, value in generated.items()}
        bodies = [sound | {name: generated[name]} for name in sound if name in self.values]
        for body in (*bodies, sound) if sound else (generated,):
            case.body = body
            if case.headers:
                case.headers["Idempotency-Key"] = uuid.uuid4().hex
            self.send(case)

    def run(self, operation, examples):
        for mode in GenerationMode:

            @settings(max_examples=examples, phases=[Phase.generate])
            @given(operation.as_strategy(generation_mode=mode))
            def check(case):
                self.send_variants(case)

            if mode.is_positive or operation.body or operation.query:
                check()


@pytest.mark.parametrize("examples", [8, pytest.param(100, marks=pytest.mark.long)])
@pytest.mark.parametrize("realm", REALMS)
async def test_generated_calls_get_described_answers(start, realm, examples):
    # With no workers, nothing is ever sent to a generated URL or number.
    stack = await start(works=False, limits={"pin_tries": 1_000_000})
    tokens, ids, values = await set_scene(stack)
    schema = schemathesis.openapi.from_dict((await stack.api.get("/openapi.json")).json)
    chosen = schema.include(tag_regex=f"^{realm}:").get_all_operations()
    # What ends an object or a session goes last.
    ends = re.compile(r"^DELETE|/(cancel|decline|deactivate)$")
    operations = sorted(
        (result.ok() for result in chosen),
        key=lambda o: ("sessions/current" in o.path, bool(ends.search(o.label))),
    )
    with requests.Session() as session:
        fuzzer = Fuzzer(stack.url, session, tokens.get(realm), ids, values)
        for operation in operations:
            await asyncio.to_thread(fuzzer.run, operation, examples)
    assert {200, 422} <= fuzzer.statuses
