"""A trained life model, as it is stored."""

import msgspec


class LifeModel(msgspec.Struct, frozen=True):
    pass
