from gateway.cli.demo import Demo
from gateway.cli.samples import consoles
from tests.support.consoles import Desk


async def test_the_demos_users_can_sign_in_at_once_and_outlast_a_restart(stack, world):
    shop = await stack.merchant()
    world.demo["merchants"] = [{"id": shop.id, "till": shop.till}]
    for _ in range(2):
        await consoles.add(Demo(stack.core, world, 0, world.demo, {}))

    staff, operator = world.demo["merchant_console"]["users"], world.demo["operator_console"]
    pages = [await Desk(stack).post("/merchant/sign-in", **user) for user in staff]
    assert [("Takings" in page.text, "Staff" in page.text) for page in pages] == [
        (True, True),
        (True, False),
    ]
    async with stack.http.get(operator["code_url"]) as reply:
        form = {
            "username": "operator",
            "password": operator["password"],
            "code": await reply.text(),
        }
    assert (await Desk(stack).post("/operator/sign-in", **form)).path == "/operator/"
