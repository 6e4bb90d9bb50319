"""The latest block of each target: those in force, and ended ones for as long as they make another a repeat."""

from collections import deque
from collections.abc import Iterable

from bus.blocks import Block
from responder.target import Target


class Ledger:
    def __init__(self, blocks: Iterable[Block] = ()) -> None:
        self.latest: dict[Target, Block] = {}
        self._lengths: set[tuple[int, int]] = set()
        self._recent: deque[Block] = deque()
        for block in sorted(blocks, key=lambda block: block.started):
            self.add(block)

    def add(self, block: Block) -> None:
        target = Target.of(block)
        self.latest[target] = block
        self._lengths.add((target.source.version, target.source.prefixlen))
        if block.offence:
            self._recent.append(block)

    def in_force(self, now: float) -> dict[Target, Block]:
        return {target: block for target, block in self.latest.items() if block.holds(now)}

    def covering(self, target: Target) -> list[Block]:
        """The blocks, in force or not, that stop all that the target names."""
        source = target.source
        lengths = [length for version, length in self._lengths if version == source.version]
        wider = {Target(source.supernet(new_prefix=length)) for length in lengths if length <= source.prefixlen}
        return [self.latest[other] for other in wider | {target} if other in self.latest]

    def last_minute(self, now: float) -> list[Block]:
        """The blocks that alerts have made."""
        while self._recent and not 0 <= now - self._recent[0].started < 60:
            self._recent.popleft()
        return list(self._recent)

    def forget(self, before: float) -> None:
        self.latest = {target: block for target, block in self.latest.items() if block.ends >= before}
