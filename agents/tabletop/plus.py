"""`hippo-plus`: HiPPo's task, with correlated repeats and with error rates that vary by region and light."""

import functools
from typing import ClassVar, NamedTuple

import numpy as np

from chromagym.agents.tabletop.base import Conclusion, TabletopAgent
from chromagym.agents.tabletop.believing import conclusion
from chromagym.agents.tabletop.cues import LOG_AREA, Cues, light_cues, outline_cues
from chromagym.agents.tabletop.habits import NOTHING, fit_habits
from chromagym.agents.tabletop.prospects import Prospect, prospect
from chromagym.agents.tabletop.region import rounded_size
from chromagym.agents.tabletop.scene import PRESUMED
from chromagym.agents.tabletop.states import States, states_for
from chromagym.agents.tabletop.statistics import Statistics
from chromagym.agents.tabletop.weighing import Weighing
from chromagym.arrays import Floats
from chromagym.checks import Settings
from chromagym.world.board import STAKE, Board
from chromagym.world.questions import Question
from chromagym.world.things import CONTENTS, FEATURES

_SHIPPED_WIDTH_PX = 640
_SCRAP = 0.065
"""A piece with this share of a typical object's box is as likely to be a scrap as not."""
_MOST_LOOKS = 32
"""By one tool at one region. A survey of a few looks each says little about longer runs."""


class PlusOptions(Settings):
    still: bool = False
    """Every look sees one photo: no look is repeated, and the survey's camera and light are not assumed."""
    cues: bool = True
    """Use each region's outline, neighbours and origin."""
    light: bool = True
    """Use the light around each region."""
    habits: bool = True
    """Let repeats on one region be correlated."""
    lineage: bool = True
    """Let a region's outcomes bear on its pieces, and theirs on each other."""


class _Birth(NamedTuple):
    """What was known of a region when it appeared."""

    outline: Floats
    size_px: float
    """Rounded, and as the survey's camera would see it."""
    costs: Floats
    """By look."""
    origin: Floats
    inherited: Floats = np.ones(len(CONTENTS))
    """By content: the likelihood of its parent's outcomes."""
    remnant: Floats = np.zeros(len(CONTENTS))
    """By content: the chance that it is only what is left of one object that was cut up."""
    scrap: float = 0.0
    """The chance, from its size alone, that it is a sliver of shadow or of a sibling."""
    siblings: tuple[int, ...] = ()


class HippoPlusAgent(TabletopAgent):
    """Ours: it learns when an operator will repeat its mistake, and what a region's outline and light say."""

    Options: ClassVar[type[Settings]] = PlusOptions

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        self._births: dict[int, _Birth] = {}
        self._prospects: dict[int, tuple[object, Prospect]] = {}
        self._splitter = 0

    def choose(self, board: Board) -> int | None:
        """The look that removes the most doubt for its cost, if that pays. A nat of doubt is worth 100 α."""
        if not (slots := board.regions):
            return None
        costs = np.array([self._births[slot].costs for slot in slots])
        looks = np.hstack([board.counts.sum(axis=2), board.splits])[slots]
        is_open = looks < (1 if self.options.still else _MOST_LOOKS)
        weighing, operators = self._weigh(board), len(self.briefing.operators)
        if self.options.still:
            # Shading and print part a real object far more often than the survey's, so a split is no test.
            is_open[:, operators:] &= [
                [own.belief @ own.states.is_multiple > 0.5] for own in weighing.prospects
            ]
        merits = weighing.merits(costs, is_open, operators)
        index, look = np.unravel_index(merits.argmax(), merits.shape)
        if merits[index, look] * STAKE * self.briefing.alpha <= 1:
            return None
        if (splitter := int(look) - len(self.briefing.operators)) < 0:
            return self.briefing.apply(slots[index], int(look))
        self._splitter = splitter
        return self.briefing.split(slots[index], splitter)

    def conclude(self, board: Board) -> Conclusion:
        weighing = self._weigh(board)
        states, beliefs = (
            [own.states for own in weighing.prospects],
            [own.belief for own in weighing.prospects],
        )
        found, question = conclusion(board, states, beliefs, weighing.scene), board.question
        if board.regions:
            return found
        # A dark table looks like a bare one, so the answer is only as likely as it was before looking.
        is_label = question.form in FEATURES
        return found._replace(
            confidence=1 / len(question.answers) if is_label else 1 - PRESUMED[question.form]
        )

    def _note_arrivals(self, before: Board | None, board: Board) -> None:
        births = self._newborn(board)
        for parent in set(before.regions) - set(board.regions) if before else ():
            assert before is not None
            births = self._bequeath(births, before, parent, max(births, key=board.size_px))
        self._births |= births

    def _newborn(self, board: Board) -> dict[int, _Birth]:
        if not (slots := [slot for slot in board.regions if slot not in self._births]):
            return {}
        zoom = 1.0 if self._survey else _SHIPPED_WIDTH_PX / self.briefing.frame_size[0]
        tools = *self.briefing.operators, *self.briefing.splitters
        return {
            slot: _Birth(
                outline,
                rounded_size(round(board.size_px(slot) * zoom**2) + 1, 1.3),
                np.array([tool.cost(board.size_px(slot)) for tool in tools]),
                np.zeros(len(self.briefing.splitters)),
            )
            for slot, outline in zip(
                slots, outline_cues(board.boxes[slots].astype(float) * zoom, board.fills[slots]), strict=True
            )
        }

    def _bequeath(
        self, births: dict[int, _Birth], before: Board, parent: int, largest: int
    ) -> dict[int, _Birth]:
        """If the split cut up one object, the largest piece stands for it and the others for nothing."""
        origin = np.eye(len(self.briefing.splitters))[self._splitter]
        if not self.options.lineage:
            return {slot: birth._replace(origin=origin) for slot, birth in births.items()}
        # Repeats agree, so together they count as one look.
        pairs = zip(fit_habits(self.statistics).heirs, before.counts[parent], strict=True)
        inherited = np.exp(sum(own[: len(table)] @ np.log(table) / max(own.sum(), 1) for table, own in pairs))
        whole = self._prospect(before, parent).if_cut_up(len(self.briefing.operators) + self._splitter)
        scrap = whole.sum() * np.eye(len(CONTENTS))[NOTHING]
        return {
            slot: birth._replace(
                origin=origin,
                inherited=inherited,
                remnant=whole if slot == largest else scrap,
                scrap=self._scrap_chance(birth),
                siblings=tuple(other for other in births if other != slot),
            )
            for slot, birth in births.items()
        }

    def _scrap_chance(self, birth: _Birth) -> float:
        """The survey splits only regions of several objects, so it holds too few scraps to learn this."""
        if self.options.still:
            return 0.0
        return float(1 / (1 + (np.exp(birth.outline[LOG_AREA]) / self.statistics.piece_px / _SCRAP) ** 2))

    def _weigh(self, board: Board) -> Weighing:
        return Weighing(board.question, [self._among_siblings(board, slot) for slot in board.regions])

    def _among_siblings(self, board: Board, slot: int) -> Prospect:
        """Each sibling's own evidence of its paint bears on this piece's."""
        own, birth = self._prospect(board, slot), self._births.get(slot)
        if not birth or not birth.siblings or self.options.still:
            return own
        kin = fit_habits(self.statistics).kin[birth.origin.argmax(), int(len(birth.siblings) > 1)]
        others = [self._prospect(board, other) for other in birth.siblings if other in board.regions]
        factors = np.ones(len(CONTENTS))
        for other in others:
            factors *= kin @ other.states.by_content(other.belief)
        return own.given(factors)

    def _prospect(self, board: Board, slot: int) -> Prospect:
        """Worked out again only after a look at that region."""
        counts, failures, surround = board.counts[slot], board.splits[slot], board.surrounds[slot]
        key = board.question, counts.tobytes(), failures.tobytes(), surround.tobytes()
        if slot in self._prospects and self._prospects[slot][0] == key:
            return self._prospects[slot][1]
        habits, options = fit_habits(self.statistics), self.options
        birth = self._births.get(slot) or self._newborn(board)[slot]
        if options.still:
            counts, failures = np.minimum(counts, 1), np.minimum(failures, 1)
        light = light_cues(surround[None])[0] if options.light else habits.light.mean
        outlook = habits.outlook(Cues(birth.outline, light, birth.origin), options.cues and not options.still)
        frequencies = outlook.frequencies * birth.inherited
        frequencies = frequencies / frequencies.sum() * (1 - birth.remnant.sum()) + birth.remnant
        frequencies += birth.scrap * (np.eye(len(CONTENTS))[NOTHING] - frequencies)
        states = sized_states(self.statistics, board.question, birth.size_px)
        found = prospect(
            habits, outlook._replace(frequencies=frequencies), states, counts, failures, options.habits
        )
        if slot in self._births:
            self._prospects[slot] = key, found
        return found


@functools.lru_cache(4096)
def sized_states(statistics: Statistics, question: Question, size_px: float) -> States:
    return states_for(question, statistics.crowd(size_px))
