"""All the pages."""

from fastapi import APIRouter

from pixsift.pages import (
    accounts,
    checks,
    datasets,
    deep,
    duplicates,
    exports,
    gallery,
    history,
    images,
    labels,
    leaks,
    overview,
    queues,
    references,
    tasks,
)

router = APIRouter(include_in_schema=False)
for module in (
    datasets,
    deep,
    overview,
    checks,
    gallery,
    images,
    duplicates,
    labels,
    leaks,
    exports,
    history,
    tasks,
    queues,
    references,
    accounts,
):
    router.include_router(module.router)
