"""Files as merchants and operators upload them."""

import io
import uuid

import openpyxl


def xlsx(rows):
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in rows:
        sheet.append(row)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


async def post_file(client, path, data, key=None, **query):
    headers = {"Idempotency-Key": key or uuid.uuid4().hex}
    body = io.BytesIO(data.encode() if isinstance(data, str) else data)
    return await client.call("POST", path, data=body, headers=headers, params=query)
