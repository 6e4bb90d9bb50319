"""What a block stops."""

from typing import NamedTuple, Self

from bus.blocks import Block
from config.responder import Network, parse_network


class Target(NamedTuple):
    source: Network
    victim: Network | None = None
    """If there is one, only the source's new flows to it are stopped. Both are then single addresses."""

    @classmethod
    def of(cls, block: Block) -> Self:
        return cls(parse_network(block.source), parse_network(block.victim) if block.victim else None)
