"""A YRC1000's signals and M registers, as MotoROS2's I/O services reach them."""

from collections import defaultdict

from jenga_select.arm.controller import Reply

WRITABLE = [(10010, 15127), (27010, 29567), (60010, 60647)]
READ_ONLY = [
    *[(10, 5127), (20010, 25127), (30010, 35127), (37010, 39567), (40010, 42567)],
    *[(50010, 55127), (70010, 79997), (80010, 85127), (87010, 87207)],
]
BAD_READ, BAD_WRITE, BAD_VALUE = Reply(1001), Reply(1002), Reply(1003)


def _within(address: int, ranges: list[tuple[int, int]]) -> bool:
    return address % 10 < 8 and any(low <= address <= high for low, high in ranges)


class Signals:
    """Each method is the service of its name. A group's address is its bits' without the last digit."""

    def __init__(self) -> None:
        self.bits: dict[int, int] = defaultdict(int)
        self._registers: dict[int, int] = defaultdict(int)

    def read_single_io(self, address: int) -> Reply:
        return Reply(0, self.bits[address]) if _within(address, WRITABLE + READ_ONLY) else BAD_READ

    def write_single_io(self, address: int, value: int) -> Reply:
        if not _within(address, WRITABLE):
            return BAD_WRITE
        if value not in (0, 1):
            return BAD_VALUE
        self.bits[address] = value
        return Reply(0)

    def read_group_io(self, address: int) -> Reply:
        if not _within(10 * address, WRITABLE + READ_ONLY):
            return BAD_READ
        return Reply(0, sum(self.bits[10 * address + bit] << bit for bit in range(8)))

    def write_group_io(self, address: int, value: int) -> Reply:
        if not _within(10 * address, WRITABLE):
            return BAD_WRITE
        self.bits.update({10 * address + bit: value >> bit & 1 for bit in range(8)})
        return Reply(0)

    def read_mregister(self, address: int) -> Reply:
        return Reply(0, self._registers[address]) if address <= 999 else BAD_READ

    def write_mregister(self, address: int, value: int) -> Reply:
        if address > 559:
            return BAD_WRITE
        self._registers[address] = value
        return Reply(0)
