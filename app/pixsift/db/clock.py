"""The database's clock, which all machines share however their own clocks differ."""

from typing import Any

from sqlalchemy import Double
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement


class Now(FunctionElement[float]):
    """Seconds since 1970."""

    type = Double()
    inherit_cache = True


@compiles(Now, "sqlite")
def _in_sqlite(*_: Any, **__: Any) -> str:
    return "((julianday('now') - julianday('1970-01-01')) * 86400)"


@compiles(Now, "postgresql")
def _in_postgres(*_: Any, **__: Any) -> str:
    return "date_part('epoch', clock_timestamp())"
