"""A drawn lesson: five people round a table, with paper, pencils and one keyboard."""

import cv2
import numpy as np

from aolme_lake.drawn import figures
from aolme_lake.drawn.figures import Looks, Pose, any_colour, shade
from aolme_lake.drawn.script import HAND_OVER_S, write_script
from aolme_lake.vision.boxes import Detections, clipped

SIZE = (858, 480)
SEATS = [(265, 92, 0), (430, 88, 0), (595, 92, 0), (345, 400, np.pi), (515, 400, np.pi)]
REACH_S = 0.4


class Classroom:
    """Every seed gives other people, colours and turns."""

    HANDS = tuple((seat, side) for seat in range(len(SEATS)) for side in (-1, 1))
    """The seat and side of each hand, in the order of `draw`'s boxes."""

    def __init__(self, seed: int, seconds: int) -> None:
        rng = np.random.default_rng(seed)
        self.script = write_script(len(SEATS), seconds, rng)
        self.seats = [
            Pose(rng.normal((x, y), 4), angle + rng.normal(0, 0.08), rng.uniform(0.95, 1.1))
            for x, y, angle in SEATS
        ]
        self._looks = [Looks.random(rng) for _ in SEATS]
        self._writing_side = rng.choice([-1, 1], len(SEATS), p=[0.8, 0.2]).tolist()
        self._keeps_pencil = rng.random(len(SEATS)) < 0.5
        self._phases = rng.uniform(0, 2 * np.pi, (len(SEATS), 2, 4))
        dark = any_colour(rng, 15, 35)
        self._keyboard_colours = (
            (dark, shade(dark, 3.5)) if rng.random() < 0.6 else ((120, 120, 125), (232, 232, 236))
        )
        self._room = self._draw_room(rng)

    def regions(self) -> np.ndarray:
        """The table in front of each seat. As in the lab's files, neighbours overlap."""
        return clipped(np.array([seat.bounds(-112, 25, 112, 150) for seat in self.seats]), SIZE)

    def draw(self, time_s: float) -> tuple[np.ndarray, Detections]:
        """The RGB picture at this moment, and the true boxes in it."""
        image = self._room.copy()
        keyboard = figures.draw_keyboard(image, self._keyboard(time_s), *self._keyboard_colours)
        boxes = [("keyboard", keyboard, 1.0)]
        for seat, pose in enumerate(self.seats):
            boxes += [("hand", self._draw_hand(image, seat, side, time_s), 1.0) for side in (-1, 1)]
            figures.draw_body(image, pose, self._looks[seat])
            boxes.append(("person", pose.bounds(-62, -30, 62, 108), 1.0))
        return image, Detections.of(boxes)

    def action_of(self, seat: int, side: int, time_s: float) -> str:
        """What one hand does. Only typing takes both."""
        action, _ = self._action(seat, time_s)
        return action if action == "typing" or side == self._writing_side[seat] else "resting"

    def holds_pencil(self, seat: int, side: int, time_s: float) -> bool:
        """Some people keep hold of theirs while they rest."""
        action, _ = self._action(seat, time_s)
        holds = action == "writing" or (action == "resting" and bool(self._keeps_pencil[seat]))
        return holds and side == self._writing_side[seat]

    def _draw_room(self, rng: np.random.Generator) -> np.ndarray:
        room = np.full((SIZE[1], SIZE[0], 3), any_colour(rng, 95, 135), np.uint8)
        wood = np.array(any_colour(rng, -18, 18)) + np.array((190, 160, 122))
        grain = cv2.resize(rng.normal(0, 6, (50, 5)), (620, 250))
        room[120:370, 120:740] = (wood + grain[..., None]).clip(0, 255)
        for seat in self.seats:
            figures.draw_paper(room, seat.moved((0, 84), rng.normal(0, 0.12)), rng)
        return room

    def _keyboard(self, time_s: float) -> Pose:
        """It lies before the last typist, and slides to the next just before their turn."""
        turns = [turn for turn in self.script if turn.action == "typing"]
        stops = [self.seats[turn.seat].moved((0, 102)) for turn in turns]
        times = [turn.start_s - lead for turn in turns[1:] for lead in (HAND_OVER_S, 1)]
        path = np.repeat([(*stop.origin, stop.angle) for stop in stops], 2, axis=0)[:-1]
        x, y, angle = (np.interp(time_s, [0, *times], values) for values in path.T)
        return Pose(np.array([x, y]), float(angle), 1.0)

    def _action(self, seat: int, time_s: float) -> tuple[str, float]:
        """What the person does, and how far (0 to 1) their hands have moved into it."""
        for turn in self.script:
            if turn.seat == seat and turn.start_s <= time_s < turn.end_s:
                margin_s = min(time_s - turn.start_s, turn.end_s - time_s)
                return turn.action, min(margin_s / REACH_S, 1)
        return "resting", 0

    def _draw_hand(self, image: np.ndarray, seat: int, side: int, time_s: float) -> np.ndarray:
        action, effort = self._action(seat, time_s)
        pose, looks = self.seats[seat], self._looks[seat]
        phases = self._phases[seat, int(side > 0)]
        leads = side == self._writing_side[seat]

        def wave(*hertz: float) -> np.ndarray:
            return np.sin(2 * np.pi * np.array(hertz) * time_s + phases[: len(hertz)])

        wrist = np.array([side * 30.0, 66]) + 1.2 * wave(0.07, 0.11)
        stretch = np.full(4, 0.8)
        if action == "typing":
            wrist += effort * (np.array([-side * 4, 10]) + 3 * wave(0.9, 1.3))
            stretch = 0.5 + 0.5 * wave(3.1, 2.3, 3.7, 1.9)
        elif action == "writing" and leads:
            wrist += effort * (np.array([-side * 10, 4]) + 2 * wave(3.1, 2.3) + 7 * wave(0.2, 0.05))
        elif action == "gesturing" and leads:
            wrist += effort * np.array([22, 14]) * wave(0.6, 0.45)
        figures.draw_arm(image, pose, side, wrist, looks)
        hand = pose.moved(wrist, side * 0.25)
        if self.holds_pencil(seat, side, time_s):
            return figures.draw_pencil_hand(image, hand, side, looks)
        return figures.draw_open_hand(image, hand, side, stretch, looks)
