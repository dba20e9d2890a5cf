"""All the pages."""

from fastapi import APIRouter

from pixsift.pages import (
    accounts,
    checks,
    datasets,
    duplicates,
    exports,
    gallery,
    images,
    labels,
    operations,
    overview,
    queues,
    records,
    repairs,
    validation,
)

router = APIRouter(include_in_schema=False)
for module in (
    datasets,
    overview,
    checks,
    gallery,
    images,
    duplicates,
    labels,
    exports,
    records,
    repairs,
    validation,
    queues,
    accounts,
    operations,
):
    router.include_router(module.router)
