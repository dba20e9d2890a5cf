"""Errors that a user can cause. Each message says what happened and what to do next."""


class PixsiftError(Exception):
    """Shown as it is: one line in a terminal, a notice on a page, a problem in the API."""


class InvalidInputError(PixsiftError):
    """A value, name or file cannot be used as given."""


class NotFoundError(PixsiftError):
    """The dataset, image or action does not exist."""


class ForbiddenError(PixsiftError):
    """The request is understood and not allowed."""


class ConflictError(PixsiftError):
    """The request does not fit the dataset's present state."""


class LimitError(PixsiftError):
    """The input is past one of the stated limits."""


class UnavailableError(PixsiftError):
    """Something outside pixsift is missing for now: a folder, a disk, a model."""


class StorageError(UnavailableError):
    """Object storage did not do as asked. The `cause` names no place, and holds no secret."""

    def __init__(self, verb: str, url: str, cause: str) -> None:
        super().__init__(verb, url, cause)
        self.cause = cause

    def __str__(self) -> str:
        return "Cannot {} {}: {}. Nothing has been lost: try again once that is put right.".format(
            *self.args
        )


class UnreadableImageError(PixsiftError):
    """A file is not a picture that can be decoded. The message is the cause."""
