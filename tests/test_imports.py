"""No module imports itself by way of others, even from inside a function."""

from graphlib import CycleError, TopologicalSorter

import grimp
import pytest


def imports():
    graph = grimp.build_graph("pybartcausal", "r_compat", cache_dir=None)
    return {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}


def test_there_is_no_import_cycle():
    graph = imports()
    assert set(TopologicalSorter(graph).static_order()) == set(graph)


def test_a_cycle_would_be_found():
    graph = imports()
    graph["pybartcausal.engine.jit"].add("pybartcausal.fits.base")
    with pytest.raises(CycleError):
        TopologicalSorter(graph).prepare()
