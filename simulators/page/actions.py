"""What a person can do on the page. Each is a JSON object whose `type` names it."""

from contextlib import suppress
from typing import Annotated, Any

from msgspec import Meta, Struct

from simulators.page.calls import Refused
from simulators.page.scene import Scene, Switch
from simulators.ussd import WIRES, Phone, PhoneError

RequestId = Annotated[str, Meta(pattern=r"\A\w+\Z")]


class _Action(Struct, tag=True, forbid_unknown_fields=True):
    pass


class Look(_Action):
    async def run(self, scene: Scene) -> Any:
        return await scene.look()


class SetSwitches(_Action):
    on: set[Switch]

    async def run(self, scene: Scene) -> Any:
        scene.switches = self.on
        scene.arm_provider()


class Ask(_Action):
    amount: str
    currency: str
    description: str

    async def run(self, scene: Scene) -> Any:
        request = await scene.till.post(
            "/v1/payment-requests",
            msisdn=scene.msisdn,
            amount=self.amount,
            currency=self.currency,
            description=self.description or None,
        )
        scene.request_id = request["id"]


class Cancel(_Action):
    id: RequestId

    async def run(self, scene: Scene) -> Any:
        await scene.till.post(f"/v1/payment-requests/{self.id}/cancel")


class HangUp(_Action):
    async def run(self, scene: Scene) -> Any:
        # A handset hangs up whether or not anyone hears of it.
        with suppress(PhoneError):
            await scene.phone.drop()


class Dial(_Action):
    code: str
    dialect: str

    async def run(self, scene: Scene) -> Any:
        if self.dialect not in WIRES:
            raise Refused(f"Choose an aggregator from {', '.join(WIRES)}.")
        await HangUp().run(scene)
        scene.phone = Phone.in_demo(
            scene.world.client, scene.world.demo, scene.msisdn, self.dialect
        )
        return await scene.hop(scene.phone.dial(self.code))


class OpenPrompt(_Action):
    async def run(self, scene: Scene) -> Any:
        await HangUp().run(scene)
        screen = await scene.phone.prompt(timeout_s=5)
        return {"text": screen.text, "ends": False}


class Reply(_Action):
    text: str

    async def run(self, scene: Scene) -> Any:
        return await scene.hop(scene.phone.send(self.text))


class SignIn(_Action):
    pin: str

    async def run(self, scene: Scene) -> Any:
        await scene.sign_in(self.pin)


class Pay(_Action):
    id: RequestId
    source: str
    pin: str = ""

    async def run(self, scene: Scene) -> Any:
        scene.before_paying()
        path = f"/v1/payer/requests/{self.id}/pay"
        return await scene.app.post(path, source=self.source, pin=self.pin or None)


class Decline(_Action):
    id: RequestId

    async def run(self, scene: Scene) -> Any:
        return await scene.app.post(f"/v1/payer/requests/{self.id}/decline")


class Read(_Action):
    id: RequestId

    async def run(self, scene: Scene) -> Any:
        return await scene.app.get(f"/v1/payer/requests/{self.id}")


Action = (
    Look
    | SetSwitches
    | Ask
    | Cancel
    | HangUp
    | Dial
    | OpenPrompt
    | Reply
    | SignIn
    | Pay
    | Decline
    | Read
)
