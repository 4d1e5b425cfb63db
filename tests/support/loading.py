"""Hundreds of tests load the same starters and the same few graphs, so a process loads each once."""

from functools import cache, lru_cache

from roomseer_edge.bundle import graph
from roomseer_edge.bundle.graph import CPU, Graph
from roomseer_edge.bundle.reader import STARTER_PATH, Bundle
from roomseer_edge.core.files import cache_dir

load_afresh, _read_afresh = Graph.__init__, Bundle.read


def share_graphs(patch):
    """A session holds no state. What loading does to memory is tested in processes of their own."""

    def load(self, model, providers=(CPU,)):
        self._session = _loaded(model, tuple(providers))._session

    patch.setattr(Graph, "__init__", load)
    patch.setattr(graph, "return_freed_memory", lambda: None)


def share_starters(patch):
    """Those that are shipped, or were completed in the user's cache. Any other bundle is read as ever."""
    folders = (STARTER_PATH.parent, cache_dir())

    def read(path):
        return _read_once(path) if path.parent in folders else _read_afresh(path)

    patch.setattr(Bundle, "read", staticmethod(read))


@lru_cache(maxsize=100)
def _loaded(model, providers):
    loaded = object.__new__(Graph)
    load_afresh(loaded, model, providers)
    return loaded


@cache
def _read_once(path):
    bundle = _read_afresh(path)
    return Bundle(bundle.manifest, dict(bundle.members), path)
