"""The whole-set stages that match pictures with those of the reference. Without one, none runs.

Each picture is judged on its own, by the rules for copies and for source groups.
"""

import hashlib

import numpy as np

from pixsift.analysis.corpus import Corpus, Stage, required, row_parts, rows_of
from pixsift.analysis.duplicates import changes, hash_index
from pixsift.analysis.duplicates import stages as duplicates
from pixsift.analysis.duplicates.candidates import SAME_OUTLINE
from pixsift.analysis.duplicates.groups import DEFAULT_STRENGTH
from pixsift.analysis.duplicates.verification import Verifier
from pixsift.analysis.reference import Match
from pixsift.analysis.reference.search import Joined, keypoint_partners, reference_of, shortlists
from pixsift.analysis.source_groups import stages as source_groups
from pixsift.analysis.source_groups.contents import content_of
from pixsift.analysis.source_groups.keypoints import has_room
from pixsift.analysis.source_groups.verification import Outcome, verify
from pixsift.arrays import Array, Columns, rows_among

VERSION = f"1.{duplicates.VERSION}.{source_groups.VERSION}"
# What the next scan starts from.
KEPT = ("reference_checks",)
# The most rows in a part, for a second or so of work, and as many as need no new comparison.
_SEARCH_ROWS, _VERIFIED_ROWS, _KNOWN_ROWS = 5000, 50, 5000

# The other picture is named by its content hash, which outlasts the reference's rescans.
MATCH = np.dtype([("row", "i4"), ("other", "u1", 32), ("match", "u1"), ("change", "u1")])
# An outcome holds for as long as the picture's shortlist has this digest.
_CHECK = np.dtype([*MATCH.descr, ("shortlist", "S16")])


def _reference_size(corpus: Corpus) -> int:
    return corpus.reference.size if corpus.reference else 0


def _index_parts(corpus: Corpus) -> int:
    return hash_index.TABLES * (_reference_size(corpus) > hash_index.EXACT_UP_TO)


def _index(corpus: Corpus, table: int) -> Columns:
    sources = {"reference_index": "phash", "reference_file_index": "file_phash"}
    return {
        name: hash_index.build(required(reference_of(corpus), source), table)
        for name, source in sources.items()
    }


def _keypoint_parts(corpus: Corpus) -> int:
    sets = (corpus, reference_of(corpus)) if _reference_size(corpus) else ()
    rooms = [has_room(required(each, "width"), required(each, "height")).any() for each in sets]
    return int(bool(rooms) and all(rooms))


def _search_parts(corpus: Corpus) -> int:
    return _reference_size(corpus) and row_parts(corpus.size, _SEARCH_ROWS)


def _search(corpus: Corpus, part: int) -> Columns:
    rows = np.arange(corpus.size)[rows_of(corpus.size, _SEARCH_ROWS, part)]
    hashes = required(corpus, "content_hash")[rows]
    is_there = rows_among(hashes, required(reference_of(corpus), "content_hash")) >= 0
    same = np.zeros(is_there.sum(), MATCH)
    same["row"], same["other"], same["match"] = rows[is_there], hashes[is_there], Match.IDENTICAL
    found = {"reference_matches": same}
    return found if is_there.all() else found | {"shortlists": shortlists(corpus, rows[~is_there])}


def _plan_parts(corpus: Corpus) -> int:
    return int((lists := corpus.column("shortlists")) is not None and len(lists) > 0)


def _plan(corpus: Corpus, _part: int) -> Columns:
    """A check for each shortlist. It has the last scan's outcome where that still holds."""
    lists, theirs = required(corpus, "shortlists"), required(reference_of(corpus), "content_hash")
    checks, known = np.zeros(len(lists), _CHECK), np.zeros(len(lists), bool)
    checks["shortlist"] = [_digest(each, theirs) for each in lists]
    if (last := corpus.previous("reference_checks")) is not None and len(last):
        then = required(corpus, "previous_row")[lists["row"]]
        last = last[last["row"].searchsorted(then).clip(max=len(last) - 1)]
        known = (last["row"] == then) & (last["shortlist"] == checks["shortlist"])
        checks[known] = last[known]
    checks["row"] = lists["row"]
    work = np.where(known, 1 / _KNOWN_ROWS, 1 / _VERIFIED_ROWS).cumsum()
    return {"planned_checks": checks, "is_known": known, "check_part": work.astype(np.int32)}


def _digest(shortlist: Array, hashes: Array) -> bytes:
    rows = np.append(shortlist["copies"], shortlist["variants"])
    named = hashes[rows] * (rows >= 0)[:, None]
    return hashlib.shake_128(named.tobytes() + shortlist["worth"].tobytes()).digest(16)


def _verify_parts(corpus: Corpus) -> int:
    parts = corpus.column("check_part")
    return 0 if parts is None else int(parts[-1]) + 1


def _verify(corpus: Corpus, part: int) -> Columns:
    chosen = slice(*required(corpus, "check_part").searchsorted([part, part + 1]))
    checks, lists = (
        required(corpus, "planned_checks")[chosen].copy(),
        required(corpus, "shortlists"),
    )
    for at in np.flatnonzero(~required(corpus, "is_known")[chosen]):
        shortlist = lists[chosen][at]
        others = np.append(shortlist["copies"], shortlist["variants"])
        both = Joined(corpus, shortlist["row"][None], others)
        match, change, row = _best_match(both, shortlist)
        checks["match"][at], checks["change"][at] = match, change
        checks["other"][at] = required(both, "content_hash")[row]
        if both.undecoded:
            checks["shortlist"][at] = b""
    matches = checks[checks["match"] > Match.NONE][list(MATCH.names or ())].astype(MATCH)
    return {"reference_checks": checks, "reference_matches": matches}


def _best_match(both: Joined, shortlist: Array) -> tuple[Match, int, int]:
    """With its change and its row. Row 0 is the picture, and its shortlist follows."""
    listed = np.where(shortlist["copies"] >= 0, 1 + np.arange(len(shortlist["copies"])), -1)
    both.given |= dict.fromkeys(("fits", "comparisons", "previous_row", "video"))
    both.given["candidates"] = np.broadcast_to(listed, (both.size, len(listed)))
    verifier, best = Verifier(both), (Match.NONE, 0, 0)
    for row in listed[shortlist["worth"]].tolist():
        if shortlist["distance"][row - 1] < SAME_OUTLINE or verifier.sketches.ratio(0, row) <= 1:
            best = max(best, _as_copy(verifier, both, row), key=lambda each: each[0])
        if best[0] == Match.COPY:
            break
    for row in (1 + len(listed) + np.flatnonzero(shortlist["variants"] >= 0)).tolist():
        if best[0] == Match.NONE:
            link = verify(content_of(both, 0), content_of(both, row))
            if link is None or link.outcome == Outcome.TIED:
                best = Match.VARIANT if link else Match.UNVERIFIED, 0, row
    return best


def _as_copy(verifier: Verifier, both: Joined, row: int) -> tuple[Match, int, int]:
    (verdict,) = verifier.verdicts([(row, 0)])
    if verdict.strength < DEFAULT_STRENGTH:
        return Match.UNVERIFIED if both.undecoded else Match.NONE, 0, row
    is_plain = not (verdict.differs or verdict.change & ~changes.RESIZED)
    return Match.COPY if is_plain else Match.CHANGED, verdict.change, row


REFERENCE_STAGES: tuple[Stage, ...] = (
    Stage("index the reference", _index_parts, _index),
    Stage("share keypoints", _keypoint_parts, lambda corpus, _part: keypoint_partners(corpus)),
    Stage("search the reference", _search_parts, _search),
    Stage("plan matches", _plan_parts, _plan),
    Stage("verify matches", _verify_parts, _verify),
)
