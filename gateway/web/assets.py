"""Static files, held in memory, compressed once and named by their content."""

import gzip
from dataclasses import dataclass
from hashlib import sha256
from importlib.resources import files
from pathlib import PurePath

from aiohttp import web

_CONTENT_TYPES = {
    ".css": "text/css; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".png": "image/png",
    ".svg": "image/svg+xml",
}


@dataclass(frozen=True)
class _File:
    content_type: str
    plain: bytes
    gzipped: bytes


class Assets:
    """The `static` folder of one package.

    The version is a folder of the URL, so that a script's relative imports carry it too.
    """

    def __init__(self, package: str) -> None:
        folder = files(package) / "static"
        self._files: dict[str, _File] = {}
        digest = sha256()
        for entry in sorted(folder.iterdir(), key=str) if folder.is_dir() else ():
            if content_type := _CONTENT_TYPES.get(PurePath(entry.name).suffix):
                plain = entry.read_bytes()
                self._files[entry.name] = _File(content_type, plain, gzip.compress(plain))
                digest.update(entry.name.encode() + plain)
        self._version = digest.hexdigest()[:12]
        self._prefix = f"/static/{package.rpartition('.')[2]}"
        self.route = self._prefix + "/{version}/{name}"
        self.urls = {name: f"{self._prefix}/{self._version}/{name}" for name in self._files}

    async def serve(self, request: web.Request) -> web.Response:
        file = self._files.get(request.match_info["name"])
        if file is None:
            raise web.HTTPNotFound
        # During a deployment, another version's page may ask this process. It gets a file that
        # works for now and is not kept under the wrong name.
        current = request.match_info["version"] == self._version
        headers = {
            "Content-Type": file.content_type,
            "Cache-Control": "public, max-age=31536000, immutable" if current else "no-store",
            "Vary": "Accept-Encoding",
            "X-Content-Type-Options": "nosniff",
        }
        if "gzip" in request.headers.get("Accept-Encoding", ""):
            return web.Response(body=file.gzipped, headers=headers | {"Content-Encoding": "gzip"})
        return web.Response(body=file.plain, headers=headers)
