"""Shapes that several routes share."""

from typing import Annotated, Generic, TypeVar

from pydantic import BaseModel, ConfigDict, Field

Item = TypeVar("Item")

MAX_PAGE = 1000
Limit = Annotated[int, Field(ge=1, le=MAX_PAGE)]
Cursor = Annotated[str | None, Field(max_length=64, description="The last `next_cursor`.")]
# More than this is a job for a filter.
ImageIds = Annotated[list[int], Field(max_length=1_000_000)]


class Body(BaseModel):
    """A misspelt field is an error, and never a default that was not meant."""

    model_config = ConfigDict(extra="forbid")


class Paged(BaseModel, Generic[Item]):
    items: list[Item]
    total: int
    next_cursor: str | None
