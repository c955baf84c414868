"""How alike two things are, from 0 to 1, and which old thing goes with which new one."""

import math
import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Generic, TypeVar

from bot.basics.pairing import one_to_one

_T = TypeVar("_T", bound=Hashable)
Traits = Mapping[Hashable, float]

_WORD = re.compile(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+")
_CLEAR_LEAD = 0.08


@dataclass(frozen=True)
class LikelyPair(Generic[_T]):
    old: _T
    new: _T
    old_rivals: tuple[_T, ...]
    """Those that fit `new` almost as well, and have nothing better."""
    new_rivals: tuple[_T, ...]

    @property
    def is_clear(self) -> bool:
        return not self.old_rivals and not self.new_rivals


@lru_cache(maxsize=8192)
def words(text: str) -> frozenset[str]:
    """Whatever the case style, and without the endings of plurals and participles."""
    return frozenset(re.sub(r"(?<=...)(ies|ed|es|e|s|y)$", "", word.lower()) for word in _WORD.findall(text))


def text_likeness(one: str, other: str) -> float:
    left, right = words(one), words(other)
    return 2 * len(left & right) / (len(left) + len(right)) if left and right else 0


def trait_likeness(one: Traits, other: Traits) -> float:
    shared = sum(one[trait] * other[trait] for trait in one.keys() & other.keys())
    return round(shared / (math.hypot(*one.values()) * math.hypot(*other.values())), 6) if shared else 0


def pair_off(scores: Mapping[tuple[_T, _T], float]) -> list[LikelyPair[_T]]:
    """One to one, the best first."""
    chosen = list(one_to_one(sorted(scores, key=lambda pair: -scores[pair])))
    olds = {old: scores[old, new] for old, new in chosen}
    news = {new: scores[old, new] for old, new in chosen}

    def is_rival(score: float, winner: float, its_own: float) -> bool:
        return score > max(winner, its_own) - _CLEAR_LEAD

    pairs = []
    for old, new in chosen:
        others = [(*pair, score) for pair, score in scores.items() if (pair[0] == old) != (pair[1] == new)]
        old_rivals = (one for one, _, score in others if one != old and is_rival(score, olds[old], olds.get(one, 0)))
        new_rivals = (one for _, one, score in others if one != new and is_rival(score, olds[old], news.get(one, 0)))
        pairs.append(LikelyPair(old, new, tuple(old_rivals), tuple(new_rivals)))
    return pairs
