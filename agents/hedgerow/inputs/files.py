"""Read a network or its trips from a file in any of the forms that we know."""

import os
import re
from pathlib import Path

from hedgerow.errors import HedgerowError, located
from hedgerow.game.network import Demand, Network
from hedgerow.inputs import graphml, spreadsheet, tntp

_FORMS = {".tntp": "tntp", ".graphml": "graphml", ".csv": "csv", ".tsv": "csv"}


def read_network(path: str | Path, *, toll_factor: float = 0.0, distance_factor: float = 0.0) -> Network:
    """The network in a TNTP, CSV or GraphML file. Costs gain toll_factor·toll + distance_factor·length."""
    path, *node_files = network_files(path)
    text = read_text(path)
    positions = tntp.read_positions("\n".join(map(read_text, node_files)))
    with located(path):
        match _form(path, text):
            case "tntp":
                return tntp.read_network(text, positions, toll_factor, distance_factor)
            case "graphml":
                return graphml.read_network(text, toll_factor, distance_factor)
        return spreadsheet.read_network(text, toll_factor, distance_factor)


def read_trips(path: str | Path, network: Network) -> Demand:
    """The pairs in a TNTP or CSV file, in order of first appearance, with repeats added up."""
    text = read_text(Path(path))
    with located(path):
        return (tntp if _form(Path(path), text) == "tntp" else spreadsheet).read_trips(text, network)


def network_files(path: str | Path) -> list[Path]:
    """The files that `read_network` reads: this one, and X_node.tntp if it lies beside X_net.tntp."""
    path = Path(path)
    before, net, after = re.split(r"(net)(?!.*net)|$", path.name, maxsplit=1, flags=re.IGNORECASE)
    if not net or _FORMS.get(path.suffix.lower(), "tntp") != "tntp":
        return [path]
    siblings = (path.with_name(before + word + after) for word in ("node", "Node", "nodes", "Nodes"))
    return [path, *filter(os.path.isfile, siblings)][:2]


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise HedgerowError(f"{path}: {error.strerror}. Check the file's name and folder.") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise HedgerowError(
            f'{path}: line {line}: this is not UTF-8 text. Save it as UTF-8 (in a spreadsheet, "CSV UTF-8").'
        ) from None
    except ValueError as error:
        raise HedgerowError(f"{str(path)!r}: {error}. Check the file's name and folder.") from None


def _form(path: Path, text: str) -> str:
    """What the file's suffix says that it is, or else what its first lines say."""
    if path.suffix.lower() in _FORMS:
        return _FORMS[path.suffix.lower()]
    if "<graphml" in text[:4000]:
        return "graphml"
    return "tntp" if re.match(r"\s*([<~]|origin\s+\d)", text, re.IGNORECASE) else "csv"
