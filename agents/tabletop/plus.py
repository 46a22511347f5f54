"""`hippo-plus`: HiPPo's task, with correlated repeats and with error rates that vary by region and light."""

import functools
from typing import ClassVar, NamedTuple

import numpy as np
from scipy.special import expit, logit

from chromagym.agents.tabletop.base import Conclusion, TabletopAgent
from chromagym.agents.tabletop.believing import conclusion
from chromagym.agents.tabletop.cues import LOG_AREA, Cues, layout_cues, light_cues, outline_cues
from chromagym.agents.tabletop.forecasts import Forecaster, fit_forecaster
from chromagym.agents.tabletop.habits import Outlook, fit_habits
from chromagym.agents.tabletop.lineage import NOTHING, fit_lineage
from chromagym.agents.tabletop.prospects import Prospect, prospect
from chromagym.agents.tabletop.region import rounded_size
from chromagym.agents.tabletop.scene import PRESUMED
from chromagym.agents.tabletop.spells import Spell, with_looks
from chromagym.agents.tabletop.states import States, states_for
from chromagym.agents.tabletop.statistics import Statistics
from chromagym.agents.tabletop.weighing import Weighing
from chromagym.arrays import Bools, Floats
from chromagym.validation import Settings
from chromagym.world.board import STAKE, Board
from chromagym.world.questions import Question
from chromagym.world.things import CONTENTS, FEATURES

_SHIPPED_WIDTH_PX = 640
_SCRAP = 0.065
"""With no cues, a piece with this share of a typical object's box is as likely to be a scrap as not."""
_KINSHIP = 0.7
"""The power to which evidence from a parent or a sibling is raised, since each repeats some of the other."""
_SURE = 1e-3
"""No chance of a cut is taken as nearer than this to 0 or 1."""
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

    cues: Cues
    """Without the light, which may change."""
    size_px: float
    """Rounded, and as the survey's camera would see it."""
    costs: Floats
    """By look."""
    frequencies: Floats
    """By content."""
    outlooks: dict[tuple[bytes, bytes], Outlook]
    """Those worked out so far, by surround and by the splitters that had failed."""
    siblings: tuple[int, ...] = ()


class HippoPlusAgent(TabletopAgent):
    """Ours: it learns when an operator will repeat its mistake, and what a region's outline and light say."""

    Options: ClassVar[type[Settings]] = PlusOptions

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        self._births: dict[int, _Birth] = {}
        self._spells: dict[int, list[Spell]] = {}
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

    @property
    def _forecaster(self) -> Forecaster | None:
        """Fitted at first use, so a photo never waits for it."""
        return fit_forecaster(self.statistics) if self.options.cues and not self.options.still else None

    def _note_arrivals(self, before: Board | None, board: Board) -> None:
        if slots := [slot for slot in board.regions if slot not in self._births]:
            if before and (gone := set(before.regions) - set(board.regions)):
                self._births |= self._pieces(board, slots, before, gone.pop())
            else:
                self._births |= self._newborn(board, slots, np.zeros(4), 0.0)
        for slot in board.regions:
            counts = np.minimum(board.counts[slot], 1) if self.options.still else board.counts[slot]
            surround = board.surrounds[slot] if self.options.light else np.zeros(3)
            self._spells[slot] = with_looks(self._spells.get(slot, []), counts, surround)

    def _newborn(
        self, board: Board, slots: list[int], parent: Floats, parent_fill: float
    ) -> dict[int, _Birth]:
        zoom = 1.0 if self._survey else _SHIPPED_WIDTH_PX / self.briefing.frame_size[0]
        family = board.boxes[slots].astype(float) * zoom, board.fills[slots]
        outlines, layouts = outline_cues(*family), layout_cues(*family, parent * zoom, np.array(parent_fill))
        origin = np.eye(len(self.briefing.splitters))[self._splitter] * parent.any()
        tools, forecaster = (*self.briefing.operators, *self.briefing.splitters), self._forecaster
        births = {}
        for slot, outline, layout in zip(slots, outlines, layouts, strict=True):
            cues = Cues(outline, layout, np.zeros(0), origin)
            births[slot] = _Birth(
                cues,
                rounded_size(round(board.size_px(slot) * zoom**2) + 1, 1.3),
                np.array([tool.cost(board.size_px(slot)) for tool in tools]),
                forecaster.frequencies(cues) if forecaster else fit_habits(self.statistics).plain.frequencies,
                {},
            )
        return births

    def _pieces(self, board: Board, slots: list[int], before: Board, parent: int) -> dict[int, _Birth]:
        """If the split cut up one object, the largest piece stands for it and the others for nothing."""
        births = self._newborn(board, slots, before.boxes[parent].astype(float), before.fills[parent])
        if not self.options.lineage:
            return births
        # Repeats agree, so together they count as one look.
        pairs = zip(fit_lineage(self.statistics).heirs, before.counts[parent], strict=True)
        logs = sum(own[: len(table)] @ np.log(table) / max(own.sum(), 1) for table, own in pairs)
        inherited = np.exp(_KINSHIP * logs)
        largest = max(slots, key=lambda slot: births[slot].cues.outlines[LOG_AREA])
        cut, nothing = self._cut_chance(before, parent, births[largest].cues), np.eye(len(CONTENTS))[NOTHING]
        for slot, birth in births.items():
            parted = birth.frequencies * inherited / (birth.frequencies @ inherited)
            parted += self._scrap_chance(birth.cues) * (nothing - parted)
            remnant = self._prospect(before, parent).if_single() if slot == largest else nothing
            siblings = tuple(other for other in slots if other != slot)
            births[slot] = birth._replace(frequencies=parted + cut * (remnant - parted), siblings=siblings)
        return births

    def _cut_chance(self, before: Board, parent: int, largest: Cues) -> float:
        """The odds from the pieces' outlines, times the factor by which all else had moved the parent's."""
        look = len(self.briefing.operators) + self._splitter
        chance = self._prospect(before, parent).cut_chance(look)
        if not (forecaster := self._forecaster):
            return chance
        # The survey had tried the splitters before this one in vain.
        birth, failures = self._births[parent], np.arange(len(self.briefing.splitters)) < self._splitter
        outlook = self._outlook(birth, before.surrounds[parent], failures)
        unseen = outlook._replace(frequencies=forecaster.frequencies(birth.cues)), 0 * before.counts[parent]
        states = sized_states(self.statistics, before.question, birth.size_px)
        expected = prospect(fit_habits(self.statistics), [unseen], states, 1 * failures).cut_chance(look)
        seen = forecaster.cut_chance(largest, expected)
        odds = logit(np.clip([chance, seen, expected], _SURE, 1 - _SURE))
        return float(expit(odds @ [1, 1, -1]))

    def _scrap_chance(self, cues: Cues) -> float:
        """From its size alone, so far as the cues are not trusted to tell."""
        if self.options.still:
            return 0.0
        doubt = 1 - self._forecaster.trust(cues) if self._forecaster else 1
        return float(doubt / (1 + (np.exp(cues.outlines[LOG_AREA]) / self.statistics.piece_px / _SCRAP) ** 2))

    def _outlook(self, birth: _Birth, surround: Floats, has_failed: Bools) -> Outlook:
        if not (forecaster := self._forecaster):
            return fit_habits(self.statistics).plain._replace(frequencies=birth.frequencies)
        key = surround.tobytes(), has_failed.tobytes()
        if key not in birth.outlooks:
            light = light_cues(surround[None])[0] if self.options.light else forecaster.scales.light.mean
            birth.outlooks[key] = forecaster.outlook(
                birth.cues._replace(lights=light), birth.frequencies, has_failed
            )
        return birth.outlooks[key]

    def _weigh(self, board: Board) -> Weighing:
        return Weighing(board.question, [self._among_siblings(board, slot) for slot in board.regions])

    def _among_siblings(self, board: Board, slot: int) -> Prospect:
        """Each sibling's own evidence of its paint bears on this piece's."""
        own, birth = self._prospect(board, slot), self._births[slot]
        if not birth.siblings or self.options.still:
            return own
        kin = fit_lineage(self.statistics).kin[birth.cues.origins.argmax(), int(len(birth.siblings) > 1)]
        others = [self._prospect(board, other) for other in birth.siblings if other in board.regions]
        factors = np.ones(len(CONTENTS))
        for other in others:
            factors *= kin @ other.states.by_content(other.belief)
        return own.given(factors**_KINSHIP)

    def _prospect(self, board: Board, slot: int) -> Prospect:
        """Worked out again only after a look at that region."""
        key = board.question, board.counts[slot].tobytes(), board.splits[slot].tobytes()
        if slot not in self._prospects or self._prospects[slot][0] != key:
            failures = np.minimum(board.splits[slot], 1) if self.options.still else board.splits[slot]
            birth = self._births[slot]
            runs = [(self._outlook(birth, light, failures > 0), seen) for light, seen in self._spells[slot]]
            states = sized_states(self.statistics, board.question, birth.size_px)
            found = prospect(fit_habits(self.statistics), runs, states, failures, self.options.habits)
            self._prospects[slot] = key, found
        return self._prospects[slot][1]


@functools.lru_cache(4096)
def sized_states(statistics: Statistics, question: Question, size_px: float) -> States:
    return states_for(question, statistics.crowd(size_px))
