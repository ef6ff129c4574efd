"""The constraints on sequences."""

from typing import Annotated

import msgspec

from stream_app.options import Settings, option

_Limit = Annotated[int, msgspec.Meta(ge=1, le=1 << 50)] | None


class SequenceSettings(Settings, frozen=True):
    """Gaps and spans are in the file's units of time; for an alarm log, in windows."""

    min_support: Annotated[
        float, option("The share of sequences that must contain it; above 1, their number.", gt=0, le=1e15)
    ] = 0.1
    min_gap: Annotated[int, option("The least time between neighbouring terms.", ge=1, le=1 << 50)] = 1
    max_gap: Annotated[_Limit, option("The most time between neighbouring terms.")] = None
    max_span: Annotated[_Limit, option("The most time from the first term to the last.")] = None
    max_terms: Annotated[_Limit, option("The most terms.")] = None
    max_items: Annotated[_Limit, option("The most items in one term.")] = None
    max_results: Annotated[int, option("Stop with advice if there are more.", ge=1, le=10**8)] = 2_000_000
