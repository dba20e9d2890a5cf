"""The pages' templates, scripts and styles."""

import zlib
from collections.abc import Mapping
from typing import Any

from fastapi.responses import HTMLResponse, Response
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from jinja2.runtime import Context
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from pixsift.resources import STATIC, TEMPLATES
from pixsift.review import wording as words
from pixsift.review.flags import UNGRADED
from pixsift.review.results import shown

_FILES = sorted(path for path in STATIC.rglob("*") if path.is_file())
_VERSION = f"{zlib.crc32(b''.join(path.read_bytes() for path in _FILES)):08x}"
# What templates put before a file's path. Modules import each other by relative paths.
STATIC_URL = f"/static/{_VERSION}"


def _measure(value: float) -> str:
    """A metric or a score, with as many digits as tell two images apart."""
    if abs(value) >= 1000:
        return f"{value:,.0f}"
    return f"{value:.2g}" if 0 < abs(value) < 0.01 else f"{value:.3f}"


class _NotedContext(Context):
    """Joins the `contexts` of the page that it is made for."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.parent.get("contexts", []).append(self)


# Everything is escaped, and a misspelt name is an error.
environment = Environment(
    loader=FileSystemLoader(TEMPLATES),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
environment.context_class = _NotedContext
environment.filters |= {
    "n": words.counted,
    "measure": _measure,
    "shown": lambda path: shown(str(path)),
}
environment.globals |= {"static": STATIC_URL, "words": words, "UNGRADED": UNGRADED}


def compile_templates() -> None:
    """So that the first page does not wait for the compiler."""
    for name in environment.list_templates(["html"]):
        environment.get_template(name)


def render(
    template: str,
    context: Mapping[str, Any],
    status: int = 200,
    headers: Mapping[str, str] | None = None,
) -> HTMLResponse:
    contexts: list[Context] = []
    page = environment.get_template(template).render(context, contexts=contexts)
    # A context and its macros refer to each other. That would keep each click's snapshot in memory
    # until the next full garbage collection.
    while contexts:
        vars(contexts.pop()).clear()
    return HTMLResponse(page.encode(errors="backslashreplace"), status, headers)


class VersionedFiles(StaticFiles):
    """Their address changes with them, so a browser keeps them and need not ask after forty."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        plain = path.removeprefix(f"{_VERSION}/")
        response = await super().get_response(plain, scope)
        if plain != path:
            response.headers["Cache-Control"] = "max-age=31536000, immutable"
        return response
