"""Recurring floods."""

import msgspec


class FloodPattern(msgspec.Struct, frozen=True):
    pass
