"""The pick cycle: look, choose, look closer, approach, grip, check, lift, place, and again."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from jenga_select.arm.cell import Cell
from jenga_select.arm.driver import STILL, Driver, FaultError, Steps
from jenga_select.arm.journal import Journal
from jenga_select.arm.paths import NoPathError
from jenga_select.arm.planner import UP, Move, Pick, Planner
from jenga_select.arm.views import Offer, View
from jenga_select.selection.gravity import WINDOW

MODES = ("run", "step", "dry_run")
STEP_SLOWNESS = 4.0
VIEW_TIMEOUT = 5.0  # seconds
MAX_VIEW_AGE = 60.0  # seconds from a picture to the approach that rests on it
MAX_TOUR = 600.0  # and to the last move of a tour, which keeps well above all that the picture showed
TOUR_PAUSE = 1.3  # seconds at each of its poses
SURE = 0.7  # a score that needs no closer look, if the camera was near enough
NEAR_ENOUGH = 1.3  # times close_view; beyond it the hand-eye error alone is millimetres
MAX_GRAVITY_ERROR = np.radians(8)
CLOSER_LOOKS = 3  # from each viewpoint
LEFTOVER_POINTS = 8  # readings above the pallet that mean it is not empty
LEFTOVER_HEIGHT = 0.03


class Outcome(NamedTuple):
    word: str
    message: str


class Cycle:
    def __init__(self, driver: Driver, planner: Planner, cell: Cell, journal: Journal, mode: str) -> None:
        self._driver, self._planner, self._cell, self._journal, self.mode = driver, planner, cell, journal, mode
        self.phase, self.attempts, self.looking_since = "", 0, 0.0
        self.awaiting_step = False
        self.newest_view: View | None = None
        self.on_plan: Callable[[Sequence[Move]], None] = lambda moves: None
        self._reasons = Counter[str]()

    def clear(self, only_one: bool) -> Steps[Outcome]:
        yield from self._prepare()
        if self.mode == "dry_run":
            return (yield from self._dry_run())
        while self._journal.placed < self._cell.slots:
            choice = yield from self._choose()
            if isinstance(choice, Outcome):
                return choice
            yield from self._take(*choice)
            if only_one:
                return Outcome("picked", "one object was picked and placed")
        return Outcome("full", "the place pattern is full; empty it and call new_pallet")

    def tour(self) -> Steps[Outcome]:
        """For calibration: look the region over, then stand at many poses around the board in its middle."""
        yield from self._prepare()
        view = yield from self._look_from(self._planner.viewpoints()[0], [], "survey")
        for move in self._planner.tour(self._driver.q, view, self._journal.placed):
            yield from self._run([move], expires=view.stamp + MAX_TOUR)
            yield from self._driver.pause(TOUR_PAUSE)
        yield from self._run(self._planner.to_safety(self._driver.q, self._journal.placed))
        return Outcome("toured", "the camera has been shown the board")

    def _prepare(self) -> Steps[None]:
        driver = self._driver
        self.phase = "prepare"
        if (yield from driver.read_grip()):
            raise FaultError("the gripper holds something; reset, then call put_down")
        if self.mode != "dry_run":
            yield from driver.make_ready()
            yield from self._let_go()
            yield from self._run(self._planner.to_safety(driver.q, self._journal.placed))

    def put_down(self) -> Steps[Outcome]:
        driver, load = self._driver, self._journal.load
        self.phase = "prepare"
        if not (yield from driver.read_grip()):
            return Outcome("put_down", "the gripper holds nothing")
        if load is None:
            raise FaultError("what the gripper holds was not picked by this node; release it from the pendant")
        driver.expect_grip()
        yield from driver.make_ready()
        yield from driver.select_tool(loaded=True)
        yield from self._deliver(self._planner.put_down(driver.q, load))
        return Outcome("put_down", "the object is in its place")

    def _dry_run(self) -> Steps[Outcome]:
        yield from self._driver.settle()
        self._reasons.clear()
        pick = yield from self._first_possible([(yield from self._look())], sure_only=False)
        if pick is None:
            return Outcome("unpickable", f"nothing can be picked from where the arm stands ({self._why()})")
        self.on_plan([*pick.fetch, *pick.deliver, pick.leave])
        return Outcome("planned", "dry run: the path is on /arm/markers, and nothing has moved")

    def _choose(self) -> Steps[tuple[Pick, float] | Outcome]:
        """A pick and the stamp of its picture, from the first viewpoint that gives one."""
        surveys, leftovers = list[View](), False
        self._reasons.clear()
        for eye in self._planner.viewpoints():
            try:
                surveys.append((yield from self._look_from(eye, [], "survey")))
            except NoPathError as error:
                if not surveys:
                    raise
                self._reasons[f"a viewpoint is ruled out: {error}"] += 1
                leftovers = True  # for all that is known
                continue
            if pick := (yield from self._first_possible(surveys, sure_only=True)):
                return pick, surveys[-1].stamp
            for spot in self._worth_a_closer_look(surveys[-1]):
                leftovers = True
                try:
                    close = yield from self._look_from(spot + UP * self._cell.close_view, surveys, "closer")
                except NoPathError as error:
                    self._reasons[str(error)] += 1
                    continue
                if pick := (yield from self._first_possible([*surveys, close], sure_only=False)):
                    return pick, close.stamp
            yield from self._run(self._planner.to_safety(self._driver.q, self._journal.placed))
        if leftovers:
            return Outcome("unpickable", f"objects remain that cannot be picked ({self._why()})")
        return Outcome("empty", "the region is empty")

    def _worth_a_closer_look(self, view: View) -> list[np.ndarray]:
        """The targets, then the highest other objects, and last the highest of whatever else is there."""
        region, centres = self._cell.region, view.objects[:, :3, 3]
        order = dict.fromkeys([*(offer.detection for offer in view.offers), *np.argsort(-centres[:, 2]).tolist()])
        spots = [centres[i] for i in order if region.contains(centres[i])][:CLOSER_LOOKS]
        raised = view.points[region.contains(view.points) & (view.points[:, 2] > region.low[2] + LEFTOVER_HEIGHT)]
        if len(raised) >= LEFTOVER_POINTS:
            top = raised[np.argsort(-raised[:, 2])[: 4 * LEFTOVER_POINTS]]
            spots.append(np.median(top, axis=0) - UP * LEFTOVER_HEIGHT)
        return spots

    def _why(self) -> str:
        return "; ".join(reason for reason, _ in self._reasons.most_common(4)) or "none is recognised"

    def _first_possible(self, seen: Sequence[View], sure_only: bool) -> Steps[Pick | None]:
        view, q = seen[-1], self._driver.q
        self._reasons.update(why for why in view.refusals.values() if why not in ("low", "outside"))
        for offer in view.offers:
            if self.mode != "dry_run" and not (self._near(offer) and (offer.score >= SURE or not sure_only)):
                if sure_only:
                    return None
                continue
            try:
                return self._planner.pick(q, offer, seen, self._journal.placed)
            except NoPathError as error:
                self._reasons[str(error)] += 1
            yield  # planning takes a moment, and the controller must be heard in between
        return None

    def _near(self, offer: Offer) -> bool:
        eye = (self._planner.paths.arm.flange(self._driver.q) @ self._cell.T_flange_camera_link)[:3, 3]
        return bool(np.linalg.norm(offer.T_frame_tool[:3, 3] - eye) <= NEAR_ENOUGH * self._cell.close_view)

    def _look_from(self, eye: np.ndarray, seen: Sequence[View], phase: str) -> Steps[View]:
        yield from self._run([Move(phase, self._planner.to_view(self._driver.q, eye, seen, self._journal.placed))])
        return (yield from self._look())

    def _look(self) -> Steps[View]:
        """A view taken wholly after the arm came to rest, in the base frame."""
        driver, q, since = self._driver, self._driver.q, self._driver.now()
        self.phase, self.looking_since = "look", since
        while not ((view := self.newest_view) and view.stamp >= since + WINDOW and not view.problem):
            if driver.now() > since + VIEW_TIMEOUT:
                raise FaultError(
                    f"no usable picture: {view.problem if view and view.problem else 'the targets are stale'}"
                )
            yield
        if np.abs(driver.q - q).max() > 5 * STILL:
            raise FaultError("the arm moved while the camera looked")
        view = view.moved(self._planner.paths.arm.flange(q))
        if view.up[2] < np.cos(MAX_GRAVITY_ERROR):
            raise FaultError("the IMU and the arm disagree on which way is up; check camera_pose")
        return view

    def _take(self, pick: Pick, stamp: float) -> Steps[None]:
        driver, journal = self._driver, self._journal
        self.attempts += 1
        self.on_plan([*pick.fetch, *pick.deliver, pick.leave])
        yield from self._run(pick.fetch, expires=stamp + MAX_VIEW_AGE, show=False)
        self.phase, journal.load = "grip", pick.load
        journal.save()
        if not (yield from driver.set_grip(True)):
            raise FaultError(
                "missed grip: the grip input did not come on; check the gripper and the hand-eye calibration"
            )
        driver.expect_grip()
        yield from driver.select_tool(loaded=True)
        yield from self._deliver(pick)

    def _deliver(self, pick: Pick) -> Steps[None]:
        journal = self._journal
        yield from self._run(pick.deliver, show=not pick.fetch)
        # The place counts as taken before the gripper opens: a gap is harmless, a place used twice is not.
        self.phase, journal.placed = "release", pick.load.slot + 1
        journal.save()
        yield from self._let_go()
        yield from self._run([pick.leave], show=False)

    def _let_go(self) -> Steps[None]:
        if (yield from self._driver.set_grip(False)):
            raise FaultError("the gripper did not let go: the grip input is still on")
        self._journal.load = None
        self._journal.save()
        yield from self._driver.select_tool(loaded=False)

    def _run(self, moves: Sequence[Move], expires: float = np.inf, show: bool = True) -> Steps[None]:
        if moves and show:
            self.on_plan(moves)
        for self.phase, trajectory in moves:
            self.awaiting_step = self.mode == "step"
            while self.awaiting_step:
                yield
            yield from self._driver.make_ready()
            if self._driver.now() > expires:
                raise FaultError("the picture that the move rests on is stale; start again")
            yield from self._driver.move(trajectory.slowed(STEP_SLOWNESS) if self.mode == "step" else trajectory)
