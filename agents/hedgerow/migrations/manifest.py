"""The run.json of formats 1 and 2 as today's, and what a summary must say of the difference.

An upgraded one gains the entry `earlier`, which outlives a resume. It has the `format` and
`release` that began the results, that release's cap on a step (`guard`), how many steps that cut
short (`guarded_steps`), how many `rounds` it is known to have played, and on how many `edges`.
"""

import json
import math
from collections.abc import Mapping
from contextlib import suppress
from copy import copy
from pathlib import Path
from typing import Any, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import to_jsonable_python

from hedgerow.errors import HedgerowError
from hedgerow.inputs.table import Unstated
from hedgerow.inputs.tntp import FACTOR_TAGS
from hedgerow.migrations.tables import checksums_of_format_1
from hedgerow.results.folder import growing_in
from hedgerow.results.manifest import FORMAT, MANIFEST, Entries, read_manifest
from hedgerow.scenario import Scenario
from hedgerow.scenario.demand import ROUNDING, DemandKeys
from hedgerow.scenario.reading import read_inputs
from hedgerow.scenario.roads import NetworkSection

Manifest = dict[str, Any]
Keys = dict[str, Any]  # of a scenario

GUARD = Scenario.model_fields["guard"].default
STEP_CAP_OF_FORMAT_1 = 5.0  # under the default loss scale, whatever the rates
DROPPED = ("first_format", "default_rates", "code")

# What format 2 took for granted, and a scenario may now have to state
COLUMNS_OF_FORMAT_2 = {"closed": "", "reverse_cost": "", "toll": "toll"}
# The same for format 1
COLUMNS_THEN = {"cost": "cost", "two_way": "", "lanes": "", "b": "", "power": "", "modes": ""}
COLUMNS_THEN |= COLUMNS_OF_FORMAT_2
KEYS_THEN = {"zones": "none", "toll_factor": 0.0, "distance_factor": 0.0}


def upgraded(manifest: Manifest) -> Manifest:
    """The contents of a run.json of any format, as today's would state them."""
    if manifest["format"] >= FORMAT:
        return manifest
    keys = manifest["scenario"]
    of_format_1 = keys.get("loss_scale") == "equilibrium" and STEP_CAP_OF_FORMAT_1
    earlier = {
        "format": _first_format(manifest),
        "release": manifest["versions"]["hedgerow"],
        "guard": manifest.get("guard", keys.get("guard", of_format_1)),
        "guarded_steps": manifest.get("guarded_steps", 0),
        "rounds": manifest.get("rounds_played", 0),
        "edges": manifest.get("reading", {}).get("network", {}).get("edges"),
    }
    if manifest["format"] == 1:
        keys = inputs_of_format_1(_with_fixed_paths(keys))
    kept = {key: value for key, value in manifest.items() if key not in DROPPED}
    scenario = _with_defaults(Scenario, _with_todays_guard(keys))
    new = {"format": FORMAT, "scenario": scenario, "earlier": earlier}
    if manifest["kind"] != "run":
        return kept | new
    reasons = " ".join(each["reason"] for each in manifest.get("verdict", {}).get("guarantees", ()))
    by_hand = "assigned" in reasons or "removed" in reasons  # format 1 has no other sign of it
    lacking = {"changes": [], "changes_made": 0, "notes": [], "trials": [], "players_changed": by_hand}
    guard = earlier["guard"] if earlier["guarded_steps"] else False  # with no `mean_trip` beside it
    return lacking | kept | new | {"guard": guard}


def as_opened(manifest: Manifest, folder: Path) -> Manifest:
    """The run.json of finished results, as `load` gives it."""
    if manifest["format"] == FORMAT:
        return manifest
    info = upgraded(manifest)
    if "checksums" not in info:
        info["checksums"] = checksums_of_format_1(folder, info)
    if (earlier := info["earlier"])["guard"] and earlier["guarded_steps"]:
        info["notes"] = [
            *info["notes"],
            f"hedgerow {earlier['release']} played this. Its guard capped each step at"
            f" {earlier['guard']:g}, where today's caps the loss.",
        ]
    return Entries(info, folder / MANIFEST)


def as_begun(scenario: Scenario, out: Path) -> Scenario:
    """The scenario, with the paths and inputs that its keys meant when these results began."""
    if _first_format(read_manifest(growing_in(out, resume=True))) > 1:
        return scenario
    keys = _with_fixed_paths(scenario.model_dump(exclude_unset=True))
    converted = any(each.get("scale", 1) != 1 for each in keys["populations"].values())
    return scenario.replace(keys if converted else inputs_of_format_1(keys))


def to_go_on(manifest: Manifest, now: Manifest) -> Manifest:
    """The run.json of results, to compare with the description of the scenario that resumes them.

    Old results take that scenario's guard and bans, and its `columns` that say how they were read.
    Their fingerprints were made in another way, so code passes only if it is all in one file, whose
    hash is compared.
    """
    if manifest["format"] == FORMAT:
        before = copy(manifest)  # which still blames the file for a key that it lacks
        before["scenario"] = _with_defaults(Scenario, manifest["scenario"])
        return before
    before = upgraded(manifest)
    before["scenario"]["guard"] = now["scenario"]["guard"]
    network, columns = before["scenario"]["network"], now["scenario"]["network"].get("columns", {})
    for key, title in columns.items():
        if key in ("allowed_uses", "modes") or title == COLUMNS_OF_FORMAT_2.get(key):
            network["columns"] = {key: title} | network.get("columns", {})
    for code in now["fingerprints"]:
        if not code["in_one_file"]:
            raise unknown_code(code["of"], manifest["format"])
    unread = {file: digest for file, digest in now["inputs"].items() if Path(file).name == "use_group.csv"}
    return before | {"fingerprints": now["fingerprints"], "inputs": before["inputs"] | unread}


def unknown_code(name: str, stored_format: int) -> HedgerowError:
    return HedgerowError(
        f"cannot resume: results of format {stored_format} do not show that {name}, and all that it"
        " uses, is unchanged. Go on with the release that began them, or use --overwrite."
    )


def with_upgrade_note(info: Manifest, source: Path | None) -> Manifest:
    """The run.json of finished play, which says where that differs from an earlier release's.

    That release either began these results, or wrote the run.json that was their `source`.
    """
    if earlier := info.get("earlier"):
        opening = f"hedgerow {earlier['release']} began this, but it went on"
        if earlier["guard"] and earlier["guarded_steps"]:  # which no cap on the loss describes
            info = info | {"mean_trip": None}
    elif earlier := _earlier_in(source):
        opening = f"This repeats results of hedgerow {earlier['release']}, but"
    if not (earlier and (changed := _differences(earlier, info))):
        return info
    listed = ", ".join([*changed[:-2], " and ".join(changed[-2:])])
    note = f"{opening} under today's {listed}. That release may give other numbers."
    return info | {"notes": [note, *info["notes"]]}


def _earlier_in(source: Path | None) -> Manifest | None:
    if source is not None and source.suffix == ".json":
        with suppress(OSError, ValueError, KeyError):  # it may have gone since it was read
            return upgraded(json.loads(source.read_bytes())).get("earlier")
    return None


def _differences(earlier: Manifest, info: Manifest) -> list[str]:
    """A sweep's run.json does not say what its runs met, so any of them may have met anything."""
    keys, sweep = info["scenario"], info["kind"] == "sweep"
    populations, controlled = keys["populations"].values(), "controller" in keys
    varied = " ".join(keys.get("sweep", {}).get("vary", ()))
    schedules = {
        (rate.get("decay"), rate.get("offset"), rate.get("schedule"))
        for rate in (each["rate"] for each in populations)
    }
    if sweep:
        guarded = earlier["guard"] or keys["guard"] or "guard" in varied
        discovering = any(each["paths"] in ("auto", "discover") for each in populations)
        barred, reread = keys["network"].keys() & {"file", "graph"}, False
    else:
        unseen = controlled or any(each["round"] > earlier["rounds"] for each in keys["events"])
        guarded = earlier["guarded_steps"] or info["guarded_steps"] or (earlier["guard"] and unseen)
        discovering = info["discovering"]
        network = info["reading"]["network"]
        barred = network["barred_to_cars"]
        reread = "file" in keys["network"] and earlier["edges"] not in (None, network["edges"])
    unlike_schedules = len(schedules) > 1 or (len(populations) > 1 and "rate" in varied)
    found = {
        "guard": guarded,
        "trial of paths": discovering or any("closed" in each for each in keys["events"]),
        "weights of averages": unlike_schedules and "average_decay" not in keys["record"],
        "choice among equal equilibria": any(map(_depends_on_ties, populations)),
        "bans on vehicles": barred,
        "reading of two-way links": reread,
        "count of tolls apart from costs": keys["network"].get("toll_factor"),
    }
    return [name for name, differs in found.items() if differs]


def _depends_on_ties(population: Keys) -> bool:
    paths = population["paths"]
    return "equilibrium" in (population["start"], paths) or isinstance(paths, int)


def _first_format(manifest: Manifest) -> int:
    """Release 0.2.0 kept it in `first_format`."""
    if "earlier" in manifest:
        return manifest["earlier"]["format"]
    return manifest.get("first_format") or manifest["format"]


def _with_todays_guard(keys: Keys) -> Keys:
    """A number capped the step, and so says nothing of a cap on the loss. A sweep's stay apart."""
    keys = keys | {"guard": keys.get("guard") is not False and GUARD}
    if "guard" not in (vary := keys.get("sweep", {}).get("vary", {})):
        return keys
    guards = [GUARD if each == "auto" else each for each in vary["guard"]]
    return keys | {"sweep": keys["sweep"] | {"vary": vary | {"guard": guards}}}


def _with_fixed_paths(keys: Keys) -> Keys:
    """In format 1, paths = "auto" meant what "equilibrium" does today."""
    keys = keys | {"populations": _fixed_paths("populations", keys["populations"])}
    if vary := keys.get("sweep", {}).get("vary"):
        vary = {key: [_fixed_paths(key, each) for each in values] for key, values in vary.items()}
        keys["sweep"] = keys["sweep"] | {"vary": vary}
    return keys


def _fixed_paths(key: str, value: Any) -> Any:
    """The value of a dotted key, with "equilibrium" for paths that were "auto"."""
    if key == "populations":
        return {name: _fixed_paths("populations.*", each) for name, each in value.items()}
    if key.endswith(".paths"):
        return "equilibrium" if value == "auto" else value
    is_table = key.startswith("populations.") and isinstance(value, dict)
    if is_table and value.keys() & {"origin", "trips"}:
        return value | {"paths": _fixed_paths(".paths", value.get("paths", "auto"))}
    return value


def _with_defaults(kind: Any, value: Any) -> Any:
    """A stored value of some type, whose sections gain the keys that have been added since."""
    if get_origin(kind) is list and isinstance(value, list):
        return [_with_defaults(get_args(kind)[0], each) for each in value]
    if get_origin(kind) is dict and isinstance(value, Mapping):
        return {name: _with_defaults(get_args(kind)[1], each) for name, each in value.items()}
    if not (isinstance(kind, type) and issubclass(kind, BaseModel) and isinstance(value, Mapping)):
        return value
    filled = dict(value)
    for name, field in kind.model_fields.items():
        if name in value:
            filled[name] = _with_defaults(field.annotation, value[name])
        elif not field.is_required() and not isinstance(field.default, BaseModel | None):
            filled[name] = to_jsonable_python(field.get_default(call_default_factory=True))
    return filled


def inputs_of_format_1(keys: Keys) -> Keys:
    """A copy of a format 1 scenario that states what was then taken for granted.

    It gains only the keys that its files need today, so that it still equals the scenario that it
    came from. If those files cannot be read any more, it gains none.
    """
    network = {key: value for key, value in keys["network"].items() if key not in FACTOR_TAGS or value}
    keys = keys | {"network": network, "populations": _within_the_whole(keys["populations"])}
    if "name" in network and not any(each.get("trips") for each in keys["populations"].values()):
        return keys
    keys, facts = _readable(keys)
    for key in facts["network"].get("tagged", {}):
        keys = _stating(key, keys)
    if facts["network"].get("capacity_per_lane"):
        keys = _stating("lanes", keys)
    for source in facts["trips"]:
        for name in source["shares"] if "multiplier" in source else ():
            own = keys["populations"][name]
            keys["populations"][name] = own | {"scale": own.get("scale", 1.0) / source["multiplier"]}
    return keys


def _within_the_whole(populations: dict[str, Keys]) -> dict[str, Keys]:
    """Shares could add up to more than 1. A power of two moves to `scale`, changing no digit."""
    changed = dict(populations)
    for file in {each["trips"] for each in populations.values() if each.get("trips")}:
        shares = {
            name: each.get("share", 1.0) for name, each in populations.items() if each.get("trips") == file
        }
        total = math.fsum(shares.values())
        if total > 1 + ROUNDING:
            scale = 2.0 ** math.ceil(math.log2(total))
            for name, share in shares.items():
                changed[name] = populations[name] | {"share": share / scale, "scale": scale}
    return changed


def _readable(keys: Keys) -> tuple[Keys, Keys]:
    """The keys, stating as it was then whatever is refused today, and the facts of reading them."""
    try:
        populations = {
            name: DemandKeys(**{key: each[key] for key in DemandKeys.model_fields if key in each})
            for name, each in keys["populations"].items()
        }
        return keys, read_inputs(NetworkSection(**keys["network"]), populations).facts
    except Unstated as error:
        if (stated := _stating(error.key, keys)) != keys:
            return _readable(stated)
    except (HedgerowError, ValidationError):
        pass
    return keys, {"network": {}, "trips": []}


def _stating(key: str, keys: Keys) -> Keys:
    network, populations = keys["network"], keys["populations"]
    if key in KEYS_THEN:
        network = network | {key: KEYS_THEN[key]}
    elif key in COLUMNS_THEN:
        network = network | {"columns": network.get("columns", {}) | {key: COLUMNS_THEN[key]}}
    else:
        added_up = {name: each | {"rows": "all"} for name, each in populations.items() if each.get("trips")}
        populations = populations | added_up
    return keys | {"network": network, "populations": populations}
