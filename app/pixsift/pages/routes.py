"""All the pages."""

from fastapi import APIRouter

from pixsift.pages import checks, datasets, duplicates, gallery, images, overview, records

router = APIRouter(include_in_schema=False)
for module in (datasets, overview, checks, gallery, images, duplicates, records):
    router.include_router(module.router)
