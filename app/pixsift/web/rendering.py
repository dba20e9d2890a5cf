"""The Jinja environment of the pages. Everything is escaped, and a misspelt name is an error."""

from collections.abc import Mapping
from typing import Any

from fastapi.responses import HTMLResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from pixsift.resources import TEMPLATES

environment = Environment(
    loader=FileSystemLoader(TEMPLATES),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(
    template: str,
    context: Mapping[str, Any],
    status: int = 200,
    headers: Mapping[str, str] | None = None,
) -> HTMLResponse:
    page = environment.get_template(template).render(context)
    return HTMLResponse(page.encode(errors="backslashreplace"), status, headers)
