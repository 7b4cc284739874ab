"""Print the lowest version of each dependency that pyproject.toml allows, as constraints for pip."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text(encoding="utf-8"))["project"]
extras = project["optional-dependencies"]
for requirement in project["dependencies"] + extras["cluster"] + extras["excel"] + extras["omx"]:
    bounded = re.match(r"([\w.-]+)(?:\[.*\])?>=([\d.]+)", requirement)
    if not bounded:
        raise SystemExit(
            f'pyproject.toml: write "{requirement}" with its lowest version first, as name>=1.2.'
        )
    print(f"{bounded[1]}=={bounded[2]}")
