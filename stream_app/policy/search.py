"""The search for state features among plain and compressed columns."""

from collections.abc import Container

from stream_app.compiled import Array
from stream_app.features.columns import Column, group_correlated
from stream_app.features.compression import fit_compressions, mixed_inputs
from stream_app.features.selection import Candidate, Objective, Selection, select_forward
from stream_app.features.transforms import Feature
from stream_app.policy.episodes import MAX_LABELS, Episodes, folds
from stream_app.policy.objectives import FOLDS, EcrObjective, HeldOutObjective
from stream_app.policy.settings import PolicySettings
from stream_app.policy.value_compression import fit_value_compression
from stream_app.progress import Progress, part_of

MAX_ROWS = 100_000
MAX_COMPRESSED = 1000  # numbers and levels


def search(episodes: Episodes, settings: PolicySettings, progress: Progress, step: str) -> list[Feature]:
    def select(candidates: list[Candidate], objective: Objective, part: int, parts: int) -> Selection:
        watch = part_of(progress, step, part, parts)
        return select_forward(candidates, objective, episodes.rows, settings.max_features, watch)

    progress(step, 0.0)
    if episodes.rows > MAX_ROWS:
        episodes = _sample(episodes, settings.seed)
    groups = group_correlated([column for column in episodes.columns.values() if len(column.labels) <= MAX_LABELS])
    plain = [Candidate(first, twins=[Candidate(twin) for twin in twins]) for first, *twins in groups]
    columns = [] if settings.no_compression else [candidate.column for candidate in plain]
    if settings.objective == "ecr":
        candidates = plain + _components(episodes, columns, settings.discount, None)
        return select(candidates, EcrObjective(episodes, settings), 0, 1).features

    levelled = episodes.levelled()
    objective = HeldOutObjective(levelled, settings)
    components = _components(levelled, columns, settings.discount, objective.fold)
    readable = select(plain, objective, 0, 2 if components else 1)
    if not components:
        return readable.features
    # Rules on components are hard to read, so they must earn their place.
    compressed = select(plain + components, objective, 1, 2)
    return (compressed if objective.prefers(compressed.states, to=readable.states) else readable).features


def _sample(episodes: Episodes, seed: int) -> Episodes:
    """Whole episodes with about `MAX_ROWS` rows, but enough of them for the folds."""
    count = max(len(episodes) * MAX_ROWS // episodes.rows, 4 * FOLDS)
    return episodes.take(folds(len(episodes), len(episodes), seed) < count)


def _components(episodes: Episodes, columns: list[Column], discount: float, fold: Array | None) -> list[Candidate]:
    inputs = mixed_inputs(columns)
    if len({part.column for part in inputs}) < 2 or len(inputs) > MAX_COMPRESSED:
        return []
    trained, numbers = fit_value_compression(episodes, columns, discount, fold)
    found = [Candidate(Column(_unused("value_1", episodes.columns), numbers), trained)]
    for name, compression in fit_compressions(columns).items():
        for number, values in enumerate(compression.apply(episodes.columns).T):
            column = Column(_unused(f"{name}_{number + 1}", episodes.columns), values.copy())
            found.append(Candidate(column, compression.component(number)))
    return found


def _unused(name: str, taken: Container[str]) -> str:
    return _unused(f"{name}'", taken) if name in taken else name
