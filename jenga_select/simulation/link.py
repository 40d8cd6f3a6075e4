"""The pick cycle's Controller, wired straight to the emulator."""

import numpy as np

from jenga_select.arm.controller import Call, Goal, Status
from jenga_select.arm.trajectory import Trajectory
from jenga_select.simulation.emulator import Emulator, Ticket
from jenga_select.simulation.goal_rules import GoalRequest, Point


class DirectLink:
    def __init__(self, emulator: Emulator) -> None:
        self._emulator, self._ticket = emulator, Ticket()

    def joints(self) -> tuple[float, np.ndarray] | None:
        return (self._emulator.time, self._emulator.joint_states()) if self._emulator.conditions.connected else None

    def status(self) -> tuple[float, Status] | None:
        return (self._emulator.time, self._emulator.status()) if self._emulator.conditions.connected else None

    def objection(self) -> str | None:
        return None

    def call(self, service: str, **request: int) -> Call:
        return Call(self._emulator.service(service)(**request) if self._emulator.conditions.connected else None)

    def send(self, trajectory: Trajectory, position_tolerance: float, time_tolerance: float) -> Goal:
        names = self._emulator.names
        points = [
            Point(*each) for each in zip(trajectory.times, trajectory.positions, trajectory.velocities, strict=True)
        ]
        self._ticket = self._emulator.submit(
            GoalRequest(names, points, dict.fromkeys(names, position_tolerance), time_tolerance)
        )
        self._ticket.collected = True
        return self._ticket

    def cancel(self) -> None:
        self._emulator.cancel(self._ticket)
