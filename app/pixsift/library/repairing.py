"""Finding repairs and accepting them in one go."""

from pixsift.db.tables import OWNER_ID
from pixsift.library.progress import Status, follow
from pixsift.review.filters import ImageFilter
from pixsift.services.deciding import Review
from pixsift.services.repairs import accept, find_repairs
from pixsift.services.tagging import Selection
from pixsift.settings import usable_cores
from pixsift.workspace import Workspace
from pixsift_workers.choice import workers_for


def repair_all(workspace: Workspace, dataset_id: int, among: ImageFilter, status: Status) -> None:
    """One action in the dataset's history, which can be undone."""
    with workers_for(workspace, usable_cores(), dataset_id) as check_workers:
        follow(workspace, find_repairs(workspace, dataset_id, None), check_workers, status)
    receipt = accept(Review(workspace, dataset_id, OWNER_ID), Selection(among))
    status.say_once(f"Repairs newly accepted: {receipt.image_count:,}.")
