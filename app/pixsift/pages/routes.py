"""All the pages."""

from fastapi import APIRouter

from pixsift.pages import (
    accounts,
    boxes,
    checks,
    datasets,
    deep,
    duplicates,
    exports,
    gallery,
    history,
    image_map,
    images,
    labels,
    leaks,
    overview,
    queues,
    references,
    tasks,
    tools,
)

router = APIRouter(include_in_schema=False)
for module in (
    datasets,
    deep,
    overview,
    checks,
    gallery,
    image_map,
    images,
    duplicates,
    labels,
    boxes,
    leaks,
    exports,
    tools,
    history,
    tasks,
    queues,
    references,
    accounts,
):
    router.include_router(module.router)
