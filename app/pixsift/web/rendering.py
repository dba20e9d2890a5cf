"""The Jinja environment of the pages. Everything is escaped, and a misspelt name is an error."""

from collections.abc import Mapping
from typing import Any

from fastapi.responses import HTMLResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from pixsift.resources import TEMPLATES
from pixsift.review import wording as words
from pixsift.review.flags import UNGRADED
from pixsift.review.results import shown
from pixsift.web.static_files import STATIC_URL


def _measure(value: float) -> str:
    """A metric or a score, with as many digits as tell two images apart."""
    if abs(value) >= 1000:
        return f"{value:,.0f}"
    return f"{value:.2g}" if 0 < abs(value) < 0.01 else f"{value:.3f}"


environment = Environment(
    loader=FileSystemLoader(TEMPLATES),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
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
    page = environment.get_template(template).render(context)
    return HTMLResponse(page.encode(errors="backslashreplace"), status, headers)
