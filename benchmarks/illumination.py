"""How often each form of the illumination test objects, by the change of light since calibration.

The paper's form compares whole pictures' (r, g) histograms at 95%. Ours reads the carpet, adds its
brightness, and has wider ranges. Each test pools half a second, while `static` chases balls.
"""

from collections.abc import Iterator

import gymnasium as gym
import numpy as np

import chromagym
from chromagym.agents.light_meter import pooled, read_carpet
from chromagym.agents.paper import misfit
from chromagym.agents.senses import View
from chromagym.agents.static import StaticAgent
from chromagym.vision.illumination import Illumination, Snapshot

DAY = {"lux": 1000, "kelvin": 3200}
CHANGES = [{}, {"lux": 700}, {"lux": 500}, {"lux": 250}, {"kelvin": 3000}, {"kelvin": 2700}, {"kelvin": 4000}]
ONE_SIDED_95 = 1.645


class Watched(StaticAgent):
    def _adapt(self, view: View) -> None:
        self.view = view


def snapshots(light: dict[str, int], seed: int, count: int) -> Iterator[tuple[Snapshot, Snapshot]]:
    """Of the whole picture, and of the carpet."""
    with gym.make("chromagym:AiboFindBall-v0", **light, rounds=999, frame_skip=5) as env:
        agent = Watched(env.unwrapped.briefing)
        agent.set_knowledge(chromagym.make_agent("static", env, calibrate=[DAY]).get_knowledge())
        observation, _ = env.reset(seed=seed)
        while count:
            images, readings = [], []
            for _ in range(3):
                observation, *_ = env.step(agent.act(observation))
                images.append(agent.view.raw_image[::4, ::4])
                readings += filter(None, [read_carpet(agent.view, "rgb")])
            if readings:
                count -= 1
                yield Snapshot.of(np.array(images)), pooled(readings).snapshot(agent.palette.vignette)


def main() -> None:
    whole, carpet = (Illumination.of(kind[::4]) for kind in zip(*snapshots(DAY, 0, 96), strict=True))
    print("| Light | Whole picture, 95% | Carpet, with brightness |\n|---|---|---|")
    for change in CHANGES:
        light = DAY | change
        objections = [
            (whole.deviations(picture)[0] > ONE_SIDED_95, misfit(ground, carpet) > 1)
            for seed in range(10_000, 10_005)
            for picture, ground in snapshots(light, seed, 40)
        ]
        theirs, ours = np.mean(objections, axis=0)
        print(f"| {light['lux']} lux, {light['kelvin']} K | {theirs:.0%} | {ours:.0%} |")


if __name__ == "__main__":
    main()
