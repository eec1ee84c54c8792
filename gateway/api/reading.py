"""Reads a call's body and query into the types that its handler declares."""

import re
from typing import Any

import msgspec
from aiohttp import web

from config.limits import Limits
from gateway.api.problems import Malformed, TooLarge
from payments.errors import Invalid

_ESCAPED_NUL = re.compile(rb"(?<!\\)(?:\\\\)*\\u0000")


async def read_bytes(request: web.Request, most: int) -> bytes:
    """Stops reading at the limit, whatever length the caller declared."""
    body = bytearray()
    try:
        while max(len(body), request.content_length or 0) <= most:
            if request.content.at_eof():
                return bytes(body)
            body += await request.content.readany()
    except (web.RequestPayloadError, ConnectionError):
        raise Malformed("unreadable_body", "The body was cut short or badly encoded.") from None
    raise TooLarge("body_too_large", f"The body is over the limit of {most} bytes.")


async def read_body(request: web.Request, shape: Any, limits: Limits) -> Any:
    if shape is bytes:
        return await read_bytes(request, limits.upload_bytes)
    body = await read_bytes(request, limits.json_body_bytes)
    if b"\0" in body or (b"\\u0000" in body and _ESCAPED_NUL.search(body)):
        raise Invalid("nul_byte", "The body holds a NUL byte.")
    try:
        return msgspec.json.decode(body.removeprefix(b"\xef\xbb\xbf") or b"{}", type=shape)
    except msgspec.ValidationError as error:
        raise Invalid("invalid_body", f"{error}.") from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise Malformed("malformed_json", f"The body is not valid JSON: {error}.") from None


def check_url(request: web.Request) -> None:
    url = request.raw_path
    if "%00" in url or not url.isascii():
        raise Malformed("malformed_url", "The URL holds a NUL or an unescaped byte.")


def read_query(request: web.Request, shape: Any) -> Any:
    try:
        return msgspec.convert(dict(request.query), shape, strict=False)
    except msgspec.ValidationError as error:
        raise Invalid("invalid_query", f"{error}.") from None
