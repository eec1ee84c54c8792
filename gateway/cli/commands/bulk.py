"""`bulk ...`, for an operator who acts for a merchant."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from gateway.cli.commands.accounts import MerchantArgument
from gateway.cli.options import ConfigOption, actor, with_core

if TYPE_CHECKING:
    from payments.bulk.records import Upload
    from payments.core import Core

bulk = typer.Typer(help="Send a merchant's requests from a file.", no_args_is_help=True)

UploadArgument = Annotated[str, typer.Argument(metavar="UPLOAD", help="The upload's id.")]


def register(app: typer.Typer) -> None:
    app.add_typer(bulk, name="bulk")


async def _find(core: "Core", merchant: str, upload_id: str) -> "Upload":
    from payments import merchants
    from payments.bulk import records

    return await records.get(core, (await merchants.get(core, merchant)).id, upload_id)


async def _show(core: "Core", upload: "Upload") -> None:
    from msgspec.structs import asdict

    from payments.bulk import records
    from payments.money import show_amount

    counts, _ = await records.progress(core, upload)
    typer.echo(f"{upload.id}  {upload.status}  {show_amount(upload.amount, upload.currency)}")
    shown = {"rows": upload.rows, "faulty": upload.faulty} | asdict(counts)
    typer.echo(", ".join(f"{n} {what.replace('_', ' ')}" for what, n in shown.items() if n))


@bulk.command("upload")
def upload_file(
    merchant: MerchantArgument,
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="CSV or xlsx.")],
    config: ConfigOption = None,
) -> None:
    """Read a file and list its faults. Nothing is sent yet."""
    from payments.bulk import reading, records

    async def work(core: "Core") -> None:
        upload = await reading.upload(core, merchant, file.read_bytes(), file.name)
        await _show(core, upload)
        for row in await records.rows(core.db, upload, upload.faulty, state="faulty"):
            typer.echo(f"Line {row.line}: {row.detail}")

    with_core(config, work)


@bulk.command()
def send(
    merchant: MerchantArgument,
    upload_id: UploadArgument,
    description: Annotated[str | None, typer.Option(help="For rows that have none.")] = None,
    again: Annotated[
        Literal["never", "unpaid", "all"], typer.Option(help="Which rows billed before to send.")
    ] = "never",
    config: ConfigOption = None,
) -> None:
    """Have the running gateway send an upload's sound rows."""
    from payments.bulk import records, sending

    async def work(core: "Core") -> None:
        upload = await _find(core, merchant, upload_id)
        choices = records.Sending(description=description, again=again)
        upload = await sending.confirm(core, upload.merchant_id, upload.id, choices)
        await core.db.value("SELECT audit($1, 'bulk.send', $2)", actor(), upload.id)
        await _show(core, upload)

    with_core(config, work)


@bulk.command()
def cancel(
    merchant: MerchantArgument, upload_id: UploadArgument, config: ConfigOption = None
) -> None:
    """Stop sending, and cancel the upload's unpaid requests."""
    from payments.bulk import sending

    async def work(core: "Core") -> None:
        upload = await _find(core, merchant, upload_id)
        upload = await sending.cancel(core, upload.merchant_id, upload.id)
        await core.db.value("SELECT audit($1, 'bulk.cancel', $2)", actor(), upload.id)
        await _show(core, upload)

    with_core(config, work)


@bulk.command("results")
def print_results(
    merchant: MerchantArgument, upload_id: UploadArgument, config: ConfigOption = None
) -> None:
    """Print each row, its name check and what became of it, as CSV."""
    from payments.bulk import results

    async def work(core: "Core") -> None:
        async for part in results.as_csv(core, await _find(core, merchant, upload_id)):
            sys.stdout.buffer.write(part)

    with_core(config, work)
