"""Two reusable payment links: a lawn to pay by card, and a stall that takes any amount."""

from gateway.cli.demo import Demo
from payments import links
from payments.database import Key


async def add(demo: Demo) -> None:
    merchants = demo.listing["merchants"]
    gardener = next(merchant for merchant in merchants if merchant["currency"] == "USD")
    lawn = links.Draft(
        payee_id=gardener["id"],
        amount=15_00,
        currency="USD",
        description="Front lawn, mown and raked",
        single_use=False,
        repeats="weekly",
    )
    stall = links.Draft(payee_id=merchants[0]["id"], amount=None, currency="KES", single_use=False)
    made = [
        await links.create(demo.core, draft, Key(draft.payee_id, "demo link", b""))
        for draft in (lawn, stall)
    ]
    demo.listing["payment_links"] = urls = [links.url_of(demo.core, link) for link in made]
    what = "Pay a link as a guest, with 202 555 0143 and the card 4242 4242 4242 4242"
    demo.pointers.append((what, urls[0]))
