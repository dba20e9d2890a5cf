"""XML as elements, and changes to it that leave every other byte as it was."""

import re
from functools import cached_property
from html import escape
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError, fromstring, indent, tostring
from xml.parsers.expat import ErrorString

from pixsift.annotations.text import BrokenFileError, Text

# Only a tag sets the group.
MARKUP = re.compile(
    r"""<!--.*?-->|<!\[CDATA\[.*?\]\]>|<\?.*?\?>|<![^>]*>|(<)(?:[^>"']++|"[^"]*"|'[^']*')*+>""",
    re.DOTALL,
)
ATTRIBUTE = re.compile(r"""([^\s=]+)\s*=\s*(["'])(.*?)\2""", re.DOTALL)
SPACE = " \t\r\n"


def parse_xml(data: bytes) -> Element:
    # Entities can expand without end. Less its zeros, UTF-16 spells this as the other encodings do.
    # defusedxml would take twice as long over each file.
    if b"<!ENTITY" in data.replace(b"\0", b""):
        raise BrokenFileError("XML entities are not read. Take out its DOCTYPE.")
    try:
        return fromstring(Text.of(data).text.lstrip())
    except ParseError as error:
        cause = f"not valid XML: {ErrorString(error.code)}. Repair it."
        raise BrokenFileError(cause, error.position[0]) from error


class _Span(NamedTuple):
    """An element that closes itself has no content, which then lies at its end."""

    start: int
    content: int
    content_end: int
    end: int


class XmlPatch:
    """Changes name the elements of `top`, which stays as it was read."""

    def __init__(self, data: bytes) -> None:
        self.top, self._data, self._file = parse_xml(data), data, Text.of(data)
        self._new: dict[tuple[int, int], str] = {}
        self._added: dict[Element, list[Element]] = {}

    def remove(self, element: Element) -> None:
        span = self._spans[element]
        self._new[self._space_before(span.start), span.end] = ""

    def set(self, element: Element, name: str, value: str) -> None:
        """Of an attribute that it has."""
        span = self._spans[element]
        for found in ATTRIBUTE.finditer(self._file.text, span.start, span.content):
            if found[1] == name and element.get(name) != value:
                self._new[found.span(3)] = escape(value)

    def set_text(self, element: Element, text: str) -> None:
        span = self._spans[element]
        self._new[span.content, span.content_end] = escape(text, quote=False)

    def append(self, parent: Element, child: Element) -> None:
        self._added.setdefault(parent, []).append(child)

    def data(self) -> bytes:
        if not (changes := self._new | dict(map(self._insertion, self._added))):
            return self._data
        text, pieces, done = self._file.text, [], 0
        for (start, end), new in sorted(changes.items()):
            if start >= done:  # Or it lies in what was removed.
                pieces += [text[done:start], new]
                done = end
        whole = "".join([*pieces, text[done:]])
        return self._file.byte_order_mark + whole.encode(self._file.encoding, "xmlcharrefreplace")

    def _insertion(self, parent: Element) -> tuple[tuple[int, int], str]:
        """Indented as the parent's last child is."""
        span, text = self._spans[parent], self._file.text
        outer = self._indentation(parent)
        inner = self._indentation(parent[-1]) if len(parent) else outer + "  " * bool(outer)
        new = ""
        for child in self._added[parent]:
            indent(child, inner.removeprefix(outer).lstrip("\r\n"))
            new += inner + tostring(child, "unicode").replace("\n", inner)
        if span.content == span.end:
            name = re.split(r"[\s/]", text[span.start + 1 : span.end], maxsplit=1)[0]
            return (span.end - len("/>"), span.end), f">{new}{outer}</{name}>"
        return (end := self._space_before(span.content_end), end), new

    def _indentation(self, element: Element) -> str:
        """With the line end before it."""
        start = self._spans[element].start
        found = re.search(r"\r?\n[ \t]*\Z", self._file.text[self._space_before(start) : start])
        return found[0] if found else ""

    def _space_before(self, at: int) -> int:
        while at and self._file.text[at - 1] in SPACE:
            at -= 1
        return at

    @cached_property
    def _spans(self) -> dict[Element, _Span]:
        """Start tags come in the order in which the elements are iterated."""
        spans, elements = {}, self.top.iter()
        unclosed: list[tuple[Element, int, int]] = []
        for tag in (found for found in MARKUP.finditer(self._file.text) if found[1]):
            if tag[0].startswith("</"):
                element, start, content = unclosed.pop()
                spans[element] = _Span(start, content, *tag.span())
            elif tag[0].endswith("/>"):
                spans[next(elements)] = _Span(tag.start(), tag.end(), tag.end(), tag.end())
            else:
                unclosed.append((next(elements), *tag.span()))
        return spans
