"""A fitted policy, as it is stored."""

import msgspec


class Policy(msgspec.Struct, frozen=True):
    pass
