import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale

from stream_app.errors import InputError
from stream_app.features.columns import Column, group_correlated
from stream_app.features.compression import fit_compressions, mixed_inputs
from stream_app.features.discretisers import METHODS, bins_of, cut_points
from stream_app.features.partition import Partition
from stream_app.features.selection import Candidate, select_forward
from stream_app.features.transforms import Compression, Feature, encode
from stream_app.records.packing import pack, unpack


def columns_of(table):
    return {f"x{number}": Column(f"x{number}", values.copy()) for number, values in enumerate(table.T)}


def two_factors(rows=600, columns=12):
    random = np.random.default_rng(0)
    factors = random.normal(size=(rows, 2))
    return factors, factors @ random.normal(size=(2, columns)) + 0.3 * random.normal(size=(rows, columns))


@pytest.mark.parametrize("method", METHODS)
@settings(max_examples=40)
@given(values=st.lists(st.floats(width=32) | st.integers(0, 3), max_size=40), bins=st.integers(1, 6))
def test_no_bin_is_empty_whatever_the_values_and_their_order(method, values, bins):
    values = np.array(values, float)
    edges, finite = cut_points(values, bins, method), values[np.isfinite(values)]
    assert len(edges) < bins and (np.diff(edges) > 0).all()
    assert set(bins_of(finite, edges)) == set(range(len(edges) + bool(len(finite))))
    assert np.array_equal(edges, cut_points(finite[::-1], bins, method))


@pytest.mark.parametrize("method", ["modes", "k-means", "mean-shift"])
def test_clustering_methods_cut_between_clusters_of_unequal_size(method):
    cluster = np.repeat([0, 1, 2], [1500, 900, 400])
    values = np.array([0, 10, 25])[cluster] + np.random.default_rng(0).normal(size=len(cluster))
    assert np.array_equal(bins_of(values, cut_points(values, 3, method)), cluster)


def test_equal_width_and_frequency_are_what_they_say():
    values = np.arange(100.0) ** 2
    assert np.bincount(bins_of(values, cut_points(values, 4, "frequency"))).tolist() == [25] * 4
    assert np.array_equal(bins_of(values, cut_points(values, 4, "width")), np.minimum(values * 4 // values[-1], 3))


def test_one_hump_has_no_cut_between_modes():
    assert not len(cut_points(np.random.default_rng(0).normal(size=5000), 5, "modes"))


def test_a_common_value_does_not_swallow_the_only_cut():
    assert cut_points(np.array([0.0] * 10 + [7.0] * 90), 2, "frequency").tolist() == [4]


def test_ten_values_are_categories_and_eleven_are_not():
    assert Column("x", np.append(np.arange(10.0), np.nan)).is_categorical
    assert not Column("x", np.arange(11.0)).is_categorical


def test_the_first_of_correlated_columns_stands_for_them_and_constants_go():
    first, other = np.random.default_rng(0).normal(size=(2, 200))
    columns = columns_of(np.array([first, other, 3 - 2 * first + other / 50, np.ones(200)]).T)
    groups = group_correlated(list(columns.values()))
    assert [[column.name for column in group] for group in groups] == [["x0", "x2"], ["x1"]]


def test_the_stored_pca_gives_the_librarys_components():
    table = two_factors()[1]
    ours = fit_compressions(list(columns_of(table).values()))["pca"].apply(columns_of(table))
    assert np.allclose(np.abs(ours), np.abs(PCA(8).fit_transform(scale(table))), atol=1e-6)


def test_famd_gives_a_number_an_inertia_of_one_and_a_category_its_levels_less_one():
    random = np.random.default_rng(0)
    columns = {
        "n": Column("n", random.normal(5, 9, 300)),
        "c": Column("c", random.integers(0, 4, 300) * 1.0, [*"abcd"]),
    }
    variances = encode(mixed_inputs(list(columns.values())), columns).var(axis=0)
    assert [variances[0], variances[1:].sum()] == pytest.approx([1, 3])


def test_famd_finds_what_a_category_and_a_number_share():
    random = np.random.default_rng(0)
    group, noise = random.integers(0, 2, 300) * 1.0, random.normal(size=(2, 300))
    columns = [Column("kind", group, ["a", "b"]), Column("size", 5 * group + noise[0]), Column("noise", noise[1])]
    first = fit_compressions(columns)["famd"].apply({column.name: column for column in columns})[:, 0]
    assert abs(np.corrcoef(first, group)[0, 1]) > 0.95


def test_the_autoencoders_bottleneck_keeps_the_factors_through_storage():
    factors, table = two_factors()
    fitted = fit_compressions(list(columns_of(table).values()))["autoencoder"]
    codes = unpack("test", 1, pack("test", 1, fitted), Compression).apply(columns_of(table))
    assert codes.shape == (len(table), 8)
    assert np.allclose(fitted.component(3).apply(columns_of(table))[:, 0], codes[:, 3])
    assert (np.linalg.lstsq(np.column_stack([codes, np.ones(len(codes))]), factors)[1] < 0.1 * len(codes)).all()


def test_a_stored_compression_whose_layers_do_not_fit_is_refused():
    fitted = fit_compressions(list(columns_of(two_factors(columns=3)[1]).values()))["pca"]
    damaged = msgspec.structs.asdict(fitted) | {"inputs": fitted.inputs[1:]}
    with pytest.raises(InputError, match="do not fit"):
        unpack("test", 1, pack("test", 1, damaged), Compression)


def test_missing_numbers_and_unknown_levels_have_codes_of_their_own():
    later = {"x": Column("x", np.array([2.0, 2.5, np.nan]))}
    assert Feature("x", edges=np.array([2.0])).codes(later).tolist() == [0, 1, 2]
    assert Feature.as_it_is(Column("x", np.array([np.nan, 2.0]))).codes(later).tolist() == [0, 2, 1]


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1), st.sampled_from([4, 10**6]))
def test_states_are_numbered_in_the_order_of_their_codes(rows, code_count):
    first, second = np.array(rows).T
    states = Partition.whole(len(rows)).split(first, 4).split(second, code_count)
    assert states.state.tolist() == [sorted(set(rows)).index(row) for row in rows]


def selected(table, target, most=8):
    def explained(states):
        return (np.bincount(states.state, target) ** 2 / np.bincount(states.state)).sum() - 15 * states.size

    def objective(states, rivals):
        return lambda finer: explained(finer) - explained(states)

    candidates = [Candidate(column) for column in columns_of(table).values()]
    return select_forward(candidates, objective, len(table), most, lambda done: None).features


def test_selection_takes_the_strongest_column_first_keeps_only_edges_that_matter_and_stops():
    table = np.random.default_rng(0).uniform(size=(2000, 5))
    target = 2.0 * (table[:, 3] > 0.3) + (table[:, 1] > 0.5)
    features = selected(table, target)
    assert [feature.name for feature in features] == ["x3", "x1"]
    assert np.concatenate([feature.edges for feature in features]) == pytest.approx([0.3, 0.5], abs=0.02)
    assert len(selected(table, target, most=1)) == 1


def test_selection_finds_two_columns_that_tell_nothing_alone():
    table = np.random.default_rng(0).integers(0, 2, (2000, 5)) * 1.0
    assert [feature.name for feature in selected(table, 1.0 * (table[:, 0] != table[:, 4]))] == ["x0", "x4"]
