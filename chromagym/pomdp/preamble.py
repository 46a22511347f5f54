"""The statements of a model file, and the meaning of those other than T, O and R."""

import dataclasses

import numpy as np

from chromagym.arrays import Floats, Ints
from chromagym.checks import InputError, unknown
from chromagym.pomdp.model import SUM_TOLERANCE, checked_names
from chromagym.pomdp.rules import ANY
from chromagym.pomdp.words import COLON, Words

MOST = {"state": 1_000_000, "action": 5_000, "observation": 100_000}
MOST_PAIRS = 10_000_000  # Of a state and an action.
KEYWORDS = ("T", "O", "R", "discount", "values", "states", "actions", "observations", "start")
_START_LISTS = ("include", "exclude")
_UNKNOWN = -2


@dataclasses.dataclass(frozen=True)
class Statements:
    keywords: Ints  # Places in KEYWORDS.
    begins: Ints  # The position of the first word after the colon.
    ends: Ints

    def of(self, keyword: str) -> tuple[Ints, Ints]:
        chosen = self.keywords == KEYWORDS.index(keyword)
        return self.begins[chosen], self.ends[chosen]


@dataclasses.dataclass(frozen=True)
class Axis:
    """The states, the actions or the observations."""

    kind: str
    names: tuple[str, ...]
    meanings: Ints  # For each word of the vocabulary: an index, ANY or _UNKNOWN.

    def __len__(self) -> int:
        return len(self.names)

    def indices(self, words: Words, positions: Ints) -> Ints:
        indices = self.meanings[words.codes[positions]]
        for position in positions[indices == _UNKNOWN][:1]:
            known = ", ".join(self.names if len(self) <= 8 else (*self.names[:3], "...", self.names[-1]))
            raise words.error(position, f"{words.quoted(position)} is not among the {self.kind}s ({known})")
        return indices


@dataclasses.dataclass(frozen=True)
class Preamble:
    discount: float
    is_cost: bool
    states: Axis
    actions: Axis
    observations: Axis
    start: Floats


def find_statements(words: Words) -> Statements:
    """A statement opens with a word that has a colon after it and none before it."""
    is_colon = words.codes == COLON
    heads = np.flatnonzero(is_colon[1:] & ~is_colon[:-1] & ~np.roll(is_colon, 1)[:-1])
    places = {word.lower(): place for place, word in enumerate(KEYWORDS)}
    places |= dict.fromkeys(_START_LISTS, len(KEYWORDS))
    keywords = np.array([places.get(word.lower(), -1) for word in words.vocabulary])[words.codes[heads]]
    begins = heads + 2
    for index in np.flatnonzero(keywords == len(KEYWORDS)):
        if words[heads[index] - 1].lower() != "start":
            raise words.error(heads[index], f"expected 'start' before {words.quoted(heads[index])}")
        keywords[index], heads[index] = KEYWORDS.index("start"), heads[index] - 1
    if not heads.size or heads[0] != 0:
        raise words.error(0, f"expected a statement such as 'discount: 0.95', not {words.quoted(0)}")
    for head in heads[keywords < 0][:1]:
        raise words.error(head, str(unknown("statement", words[head][:40], KEYWORDS)))
    return Statements(keywords, begins, np.append(heads[1:], words.count))


def read_preamble(words: Words, statements: Statements) -> Preamble:
    def body(keyword: str, *, is_needed: bool = True) -> Ints | None:
        begins, ends = statements.of(keyword)
        if len(begins) > 1:
            raise words.error(begins[1] - 1, f"a second '{keyword}:' statement")
        if not len(begins):
            if is_needed:
                raise words.error(words.count, f"the file ends without a '{keyword}:' statement")
            return None
        if begins[0] >= ends[0] or words.codes[begins[0] + 1] == COLON:
            raise words.error(begins[0] - 1, f"'{keyword}:' has no value")
        return np.arange(begins[0], ends[0])

    def needed(keyword: str) -> Ints:
        positions = body(keyword)
        assert positions is not None
        return positions

    discount = _discount(words, needed("discount"))
    is_cost = _is_cost(words, body("values", is_needed=False))
    states, actions, observations = (_axis(words, kind, needed(f"{kind}s")) for kind in MOST)
    if len(states) * len(actions) > MOST_PAIRS:
        raise words.error(needed("actions")[0], f"states × actions is past the limit of {MOST_PAIRS:,}")
    start = _start(words, states, body("start", is_needed=False))
    return Preamble(discount, is_cost, states, actions, observations, start)


def is_whole_number(word: str) -> bool:
    return word.isascii() and word.isdigit()


def _only(words: Words, positions: Ints) -> int:
    if len(positions) > 1:
        raise words.error(positions[1], f"expected a new statement, not {words.quoted(positions[1])}")
    return int(positions[0])


def _discount(words: Words, positions: Ints) -> float:
    discount = float(words.values(positions[:1])[0])
    position = _only(words, positions)
    if not 0 <= discount <= 1:
        raise words.error(position, f"the discount must be from 0 to 1, not {discount:g}")
    return discount


def _is_cost(words: Words, positions: Ints | None) -> bool:
    if positions is None:
        return False
    word = words[_only(words, positions)].lower().removesuffix("s")
    if word not in ("reward", "cost"):
        raise words.error(
            positions[0], f"values must be 'reward' or 'cost', not {words.quoted(positions[0])}"
        )
    return word == "cost"


def _axis(words: Words, kind: str, positions: Ints) -> Axis:
    first = positions[0]
    is_count = len(positions) == 1 and not np.isnan(words.numbers[words.codes[first]])
    count = words.numbers[words.codes[first]] if is_count else len(positions)
    if not 1 <= count <= MOST[kind] or count % 1:
        raise words.error(first, f"the number of {kind}s must be from 1 to {MOST[kind]:,}, not {count:,.15g}")
    try:
        names = checked_names(kind, None if is_count else [words[at] for at in positions], int(count))
    except InputError as error:
        raise words.error(first, str(error)) from None
    meanings = np.full(len(words.vocabulary), _UNKNOWN)
    # Where names are numbers, a number is always a name: to mix the two readings would hide mistakes.
    if is_count or not any(map(is_whole_number, names)):
        for code in np.flatnonzero((words.numbers < count) & (words.numbers == np.floor(words.numbers))):
            if is_whole_number(words.vocabulary[code]):
                meanings[code] = words.numbers[code]
    if not is_count:
        meanings[words.codes[positions]] = np.arange(len(names))
    if "*" in words.vocabulary:
        meanings[words.vocabulary.index("*")] = ANY
    return Axis(kind, names, meanings)


def _start(words: Words, states: Axis, positions: Ints | None) -> Floats:
    uniform = np.full(len(states), 1 / len(states))
    if positions is None:
        return uniform
    first = positions[0]
    form = words[first - 2].lower()
    if form == "start":
        if len(positions) == 1 and words[first].lower() == "uniform":
            return uniform
        number = words.numbers[words.codes[first]]
        is_one_state = len(positions) == 1 and states.meanings[words.codes[first]] >= 0
        if not np.isnan(number) and not is_one_state:
            return _start_vector(words, len(states), positions)
    listed = states.indices(words, positions)
    is_possible = (np.isin(np.arange(len(states)), listed) | (listed == ANY).any()) != (form == "exclude")
    if not is_possible.any():
        raise words.error(first, "every state is excluded from the start")
    return np.asarray(is_possible / is_possible.sum())


def _start_vector(words: Words, count: int, positions: Ints) -> Floats:
    start = words.values(positions)
    if len(start) != count:
        raise words.error(positions[0], f"the start needs one state or {count} numbers, not {len(start)}")
    if ((start < 0) | (start > 1 + SUM_TOLERANCE)).any():
        raise words.error(positions[0], "the start's probabilities must be from 0 to 1")
    if abs(start.sum() - 1) > SUM_TOLERANCE:
        raise words.error(positions[0], f"the start's probabilities sum to {start.sum():g}, not 1")
    return start
