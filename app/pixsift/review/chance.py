"""Whether a model learnt enough for its verdict on cleaning to mean anything."""

from statistics import fmean
from typing import Any

# A model is near chance until it has come this share of the way from guessing to no mistake, or,
# among many classes, is right twice as often as a guess.
LEAST_SKILL, LEAST_TIMES = 0.15, 2


def qualified(result: dict[str, Any]) -> dict[str, Any]:
    """A Validation as a dictionary, with no verdict if no model does clearly better than a guess.

    Classes count equally, or always naming the largest would pass for skill.
    """
    classes = result["by_class"]
    chance = 1 / max(2, len(classes))
    balanced = {
        arm: fmean(each["accuracy"][arm]["value"] for each in classes) for arm in result["accuracy"]
    }
    best = max(balanced, key=balanced.__getitem__)
    margin = result["intervals"][best]["value"] - result["intervals"][best]["low"]
    least = min(chance + LEAST_SKILL * (1 - chance), LEAST_TIMES * chance)
    if balanced[best] >= max(least, chance + margin):
        return result
    verdict = (
        f"No verdict: the model gets {balanced[best]:.0%} of a class right on average, and "
        f"guessing would get {chance:.0%}. It has learnt too little to show whether cleaning helps."
    )
    return result | {"near_chance": True, "outcome": "no measurable difference", "verdict": verdict}
