"""How well a search, and the map, bring the images of one class together.

    python benchmarks/search.py FOLDER [--phrases]

FOLDER has class labels. The figures are the share of the first ten answers that have the wanted
class, and the mean average precision. The store is PIXSIFT_HOME, so nothing is embedded twice.
"""

import argparse
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from sklearn.metrics import average_precision_score
from sklearn.neighbors import NearestNeighbors

from pixsift.analysis.embeddings.layout import lay_out
from pixsift.analysis.embeddings.likeness import cosines, mean_direction
from pixsift.arrays import Array
from pixsift.cli.terminal import StatusLine
from pixsift.library.exploring import Query, explored

FIRST, TRIES = 10, 20


def report(title: str, searches: Iterable[tuple[Array, Array]]) -> None:
    figures = [
        (right[np.argsort(-values)[:FIRST]].mean(), average_precision_score(right, values))
        for right, values in searches
    ]
    print("{:28}{:10.0%}{:10.2f}".format(title, *np.mean(figures, axis=0)))


def by_examples(vectors: Array, labels: Array, count: int) -> Iterable[tuple[Array, Array]]:
    rng = np.random.default_rng(0)
    for label in np.repeat(np.unique(labels), TRIES):
        examples = rng.choice(np.flatnonzero(labels == label), count, replace=False)
        values = cosines(vectors, mean_direction(vectors[examples]))
        yield np.delete(labels == label, examples), np.delete(values, examples)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--phrases", action="store_true", help="also search for the class names")
    options = parser.parse_args()
    with explored(options.folder, True, None, StatusLine()) as dataset:
        snapshot = dataset.workspace.snapshot(dataset.dataset_id)
        results = snapshot.results
        labels = results.label[results.first_row_of_content]
        print(f"{len(labels):,} images{'':18}first ten       mAP")
        for model in ("plain", "deep"):
            vectors = snapshot.lookups.vectors(model)
            for count in (1, 3):
                report(f"{model}, {count} as example", by_examples(vectors, labels, count))
            place = lay_out(vectors, lambda *_: None)["place"]
            near = NearestNeighbors(n_neighbors=FIRST).fit(place).kneighbors()[1]
            same = (labels[near] == labels[:, None]).mean()
            print(f"{model + ', nearest on the map':28}{same:10.0%}")
        if options.phrases:
            dataset.search(Query([], results.classes[0], 1, None))
            values = [snapshot.values(f"phrase:{name}") for name in results.classes]
            rows = results.first_row_of_content
            report("class name", ((labels == at, each[rows]) for at, each in enumerate(values)))


if __name__ == "__main__":
    main()
