"""Users' code as bytes: for workers, which may lack its files, and for runs, which must not share state."""

import io
import pickle
import sys
import threading
from collections.abc import Iterable
from contextlib import ExitStack
from types import ModuleType
from typing import Any

import cloudpickle

from hedgerow.compiled.fingerprint import Survey
from hedgerow.compiled.names import LIBRARIES, home
from hedgerow.errors import HedgerowError
from hedgerow.scenario import Scenario

CLASS_MAKERS = ("_make_skeleton_class", "_make_skeleton_enum")  # cloudpickle's; their last but one is an id
_PICKLING = threading.Lock()  # cloudpickle has one list of modules for all threads


def parcel(value: Any, modules: Iterable[str]) -> bytes:
    """A value, with what it uses of these modules copied into it, if they are the user's own."""
    with _PICKLING, ExitStack() as stack:
        for module in _own(modules):
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        return cloudpickle.dumps(value)


def afresh(scenario: Scenario) -> Scenario:
    """With its own copy of the controller, and of all that this can change: closures, objects, globals."""
    if not scenario.controller:
        return scenario
    modules = {home(value) for value in Survey([code.value for code in scenario.code]).met}
    try:
        return _Copier(io.BytesIO(parcel(scenario, modules))).load()
    except (TypeError, pickle.PicklingError) as error:
        raise HedgerowError(
            f"controller: each run of a sweep gets its own copy, and this cannot be copied: {error}."
            " Make or open that inside the controller."
        ) from None


class _Copier(pickle.Unpickler):
    """Makes classes anew. In the process that they came from, cloudpickle would overwrite the originals."""

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        return (lambda *given: found(*given[:-2], None, given[-1])) if name in CLASS_MAKERS else found


def _own(modules: Iterable[str]) -> list[ModuleType]:
    return [
        sys.modules[name]
        for name in set(modules) - cloudpickle.list_registry_pickle_by_value()
        if (file := getattr(sys.modules.get(name), "__file__", None))
        and not (file.startswith(LIBRARIES) or name.partition(".")[0] == "hedgerow")
    ]
