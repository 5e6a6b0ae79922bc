import datetime as dt
import decimal
import uuid
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from pybartcausal.engine.trees import NODE
from pybartcausal.saved import LoadError
from pybartcausal.storage import registry
from pybartcausal.storage.graph import read, write

DAYS = pd.date_range("2020-03-28", periods=3)
MIXED = [1, 1.0, True, "1", None, np.nan, pd.NA, pd.NaT, (1, "a"), b"\0", np.float32(2), 2**70]
MIXED += [DAYS[0], DAYS.tz_localize("Asia/Tokyo")[0], pd.Timedelta("1h"), pd.Period("2020Q1")]
MIXED += [
    dt.date(2020, 1, 2),
    dt.datetime(1, 2, 3),
    dt.time(4),
    dt.timedelta(1, 2, 3),
    np.str_("a"),
]
MIXED += [decimal.Decimal("1.10"), uuid.UUID(int=5), pd.Interval(0, 1), 1j, -np.inf, "\ud800"]
COLUMNS = {
    "int8": np.array([1, 2, 3], np.int8),
    "float32": np.array([1, np.nan, 3], np.float32),
    "nullable": pd.array([1, None, 2**60], "Int64"),
    "nullable float": pd.array([1.5, None, 2], "Float32"),
    "boolean": pd.array([True, None, False]),
    "text": ["é\0a", None, "é\0b"],
    "string": pd.array(["a", None, ""], "string"),
    "objects": pd.Index(["a", 1, None], dtype=object),
    "text as objects": pd.Index(["a", "b", "a"], dtype=object),
    "ordered": pd.Categorical(["b", None, "a"], ["c", "b", "a"], ordered=True),
    "bins": pd.cut([1, 5, 9], 2),
    "dates": DAYS,
    "business days": pd.bdate_range("2020-01-03", periods=3),
    "zoned": DAYS.tz_localize("Europe/Dublin"),
    "offset": DAYS.tz_localize(dt.timezone(dt.timedelta(hours=2))),
    "durations": pd.to_timedelta([1, None, 3], unit="D"),
    "periods": pd.period_range("2020-01", periods=3, freq="M"),
    "intervals": pd.interval_range(0, 3),
}


@pytest.fixture(scope="module")
def again(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "value"

    def round_trip(value):
        write(value, path)
        return read(path)

    return round_trip


leaves = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.binary()
nests = st.recursive(
    leaves,
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(leaves, inner),
    max_leaves=8,
)


@given(nests)
def test_containers(again, value):
    assert repr(again(value)) == repr(value)


@given(
    arrays.arrays(
        arrays.scalar_dtypes().map(lambda dtype: dtype.newbyteorder("<")),
        arrays.array_shapes(min_dims=0, min_side=0),
    ),
    st.booleans(),
)
def test_arrays(again, array, transposed):
    array = array.T if transposed else array
    found = again(array)
    assert (found.dtype, found.shape, found.tobytes()) == (
        array.dtype,
        array.shape,
        array.tobytes(),
    )
    assert found.flags.writeable
    assert found.flags.f_contiguous == array.flags.f_contiguous


@pytest.mark.parametrize("dtype", [NODE, np.dtype([("a", "U3"), ("b", "f4", (2, 2))])])
def test_records_keep_their_layout(again, dtype):
    array = np.ones((3, 4), dtype)[:, ::2]
    found = again(array)
    assert (found.dtype, found.dtype.isalignedstruct) == (dtype, dtype.isalignedstruct)
    np.testing.assert_array_equal(found, array)


def test_big_endian_numbers(again):
    assert again(np.array([1, 256], ">i4")).tolist() == [1, 256]


@pytest.mark.parametrize("name", COLUMNS)
def test_columns_and_indexes(again, name):
    index = pd.Index(COLUMNS[name], name=(name, 1))
    frame = pd.DataFrame({0: pd.Series(index)}).set_axis(index)
    pd.testing.assert_frame_equal(again(frame), frame, check_exact=True, check_index_type=True)
    pd.testing.assert_series_equal(again(frame[0].iloc[:0]), frame[0].iloc[:0])


def test_mixed_objects_keep_their_types(again):
    found = again(pd.Series(MIXED, dtype=object))
    assert list(map(repr, found)) == list(map(repr, MIXED))


def test_arrow_and_sparse_columns_keep_their_values(again):
    table = pa.table({"n": [1, None, 3], "t": ["a", "b", "c"], "d": DAYS, "b": [True, False, None]})
    frame = table.to_pandas(types_mapper=pd.ArrowDtype).assign(s=pd.arrays.SparseArray([0, 0, 1]))
    assert again(frame).to_dict() == frame.to_dict()


def test_a_multi_index_loses_the_labels_of_dropped_rows(again):
    index = pd.MultiIndex.from_product([["kept", "dropped"], DAYS], names=["who", None])
    frame = pd.DataFrame(np.eye(6)[:, :2], index, ["same", "same"]).iloc[:3]
    pd.testing.assert_frame_equal(again(frame), frame)
    assert again(frame).index.levels[0].tolist() == ["kept"]


def test_what_was_one_object_stays_one(again):
    array, frame = np.arange(3), pd.DataFrame({"a": [1]})
    found = again([array, {"again": array}, array.copy(), frame, frame])
    assert found[0] is found[1]["again"]
    assert found[0] is not found[2]
    assert found[3] is found[4]


@pytest.mark.parametrize("value", [len, {1}, np.zeros(1, [("a", object)]), pd.Series([object()])])
def test_anything_else_is_refused_before_a_file_is_made(value, tmp_path):
    with pytest.raises(TypeError, match="cannot be saved"):
        write([value], tmp_path / "value")
    assert not list(tmp_path.iterdir())


class Old(NamedTuple):
    size: int


@dataclass(frozen=True)
class Renamed:
    count: int


@dataclass(frozen=True)
class Grown:
    size: int
    added: dict[str, int] = field(default_factory=dict)


@pytest.fixture
def as_version(monkeypatch):
    def install(cls, fields):
        record = registry.Record("Thing", cls, fields)
        monkeypatch.setitem(registry.BY_NAME, "Thing", record)
        monkeypatch.setitem(registry.BY_CLASS, cls, record)

    return install


def test_renaming_a_class_and_its_attribute_changes_no_file(tmp_path, as_version):
    as_version(Old, "size")
    write(Old(3), tmp_path / "old")
    as_version(Renamed, "size=count")
    assert read(tmp_path / "old") == Renamed(3)
    write(Renamed(3), tmp_path / "new")
    assert (tmp_path / "new").read_bytes() == (tmp_path / "old").read_bytes()


def test_a_field_from_a_later_version(tmp_path, as_version):
    as_version(Grown, "size added")
    write(Grown(3), tmp_path / "new")
    as_version(Old, "size")
    with pytest.raises(LoadError, match=r"'added'.*later version"):
        read(tmp_path / "new")


def test_a_field_that_its_record_lacks_is_not_dropped(tmp_path, as_version):
    as_version(Grown, "size")
    with pytest.raises(TypeError, match="differ in added"):
        write(Grown(3), tmp_path / "new")


def test_nearly_constant_data_are_not_taken_for_a_bomb(again, monkeypatch):
    monkeypatch.setattr("pybartcausal.storage.archive.FREE_BYTES", 1000)
    assert not again(np.zeros(100_000)).any()
