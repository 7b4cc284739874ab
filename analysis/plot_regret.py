"""Plot regret by population from a run's CSVs: python analysis/plot_regret.py RESULTS_DIR"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

from hedgerow.views import plots


def main(folder: Path) -> None:
    regret = pd.read_csv(folder / "regret.csv", converters={"population": str})
    agents = pd.read_csv(folder / "agents.csv")
    figure, (left, right) = plt.subplots(1, 2, figsize=(11, 3.8), layout="constrained")
    plots.regret(regret, "average", agents=agents, ax=left).set_title("Who pays more")
    plots.regret(regret, "discounted", agents=agents, ax=right).set_title("Against the theory's bound")
    figure.savefig(folder / "regret.png", dpi=150)
    print(f"Wrote {folder / 'regret.png'}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
