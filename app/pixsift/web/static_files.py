"""Scripts and styles, under an address that changes with them, so that a browser keeps them."""

import zlib

from starlette.responses import Response
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from pixsift.resources import STATIC

_FILES = sorted(path for path in STATIC.rglob("*") if path.is_file())
_VERSION = f"{zlib.crc32(b''.join(path.read_bytes() for path in _FILES)):08x}"
# What templates put before a file's path. Modules import each other by relative paths.
STATIC_URL = f"/static/{_VERSION}"


class VersionedFiles(StaticFiles):
    """Otherwise each page would ask after some forty files before it is shown."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        plain = path.removeprefix(f"{_VERSION}/")
        response = await super().get_response(plain, scope)
        if plain != path:
            response.headers["Cache-Control"] = "max-age=31536000, immutable"
        return response
