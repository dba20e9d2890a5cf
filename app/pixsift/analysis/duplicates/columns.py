"""Reading the columns that a duplicate stage cannot do without."""

from pixsift.analysis.corpus import Array, Corpus


def required(corpus: Corpus, name: str) -> Array:
    column = corpus.column(name)
    if column is None:
        raise LookupError(f"the column {name!r} must be made before this stage")
    return column
