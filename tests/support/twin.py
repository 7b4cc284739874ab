"""A slow simulator written from the model's definitions, one agent at a time, to check the real one against.

It takes polynomial costs as lists of coefficients, and shares no code with hedgerow.
"""

import math
from collections import defaultdict
from itertools import pairwise

import networkx as nx
import numpy as np
import pandas as pd
from numpy.polynomial import Polynomial


def random_game(rng):
    """Edges (tail, head, coefficients) of a small multigraph, and pairs that are connected."""
    count = int(rng.integers(3, 6))
    ends = [*pairwise(range(count))] + [
        tuple(rng.choice(count, 2, replace=False).tolist()) for _ in range(count + 2)
    ]
    edges = [(str(u), str(v), rng.uniform(0.05, 1, rng.integers(1, 5)).round(3).tolist()) for u, v in ends]
    return edges, [
        tuple(map(str, sorted(rng.choice(count, 2, replace=False)))) for _ in range(rng.integers(1, 4))
    ]


def as_network(edges):
    formulas = [" + ".join(f"{c}*x^{n}" for n, c in enumerate(coefficients)) for _, _, coefficients in edges]
    return {
        "edges": [{"from": u, "to": v, "cost": cost} for (u, v, _), cost in zip(edges, formulas, strict=True)]
    }


def project(point):
    ordered = np.sort(point)[::-1]
    shifts = (np.cumsum(ordered) - 1) / np.arange(1, len(point) + 1)
    return np.maximum(point - shifts[ordered > shifts][-1], 0)


class Driver:
    def __init__(self, number, name, settings, start, factor):
        self.number, self.name, self.settings, self.factor = number, name, settings, factor
        self.strategy, self.least_start = np.array(start), min(start)
        self.mass = settings["mass"] / settings["agents"]
        self.history, self.guarded, self.previous, self.smoothed = [], 0, None, None

    def schedule(self, t):
        return (1 + (t - 1) / self.settings["rate"]["offset"]) ** -self.settings["rate"]["decay"]

    def rate(self, t):
        return self.factor * self.settings["rate"]["initial"] * self.schedule(t)

    def regret(self, weight):
        gains = sum(weight(t) * (played @ loss - loss) for t, played, loss in self.history)
        return max(gains) / sum(weight(t) for t, _, _ in self.history)

    def bound(self, scale):
        steps = np.array([self.rate(t) / scale for t, _, _ in self.history])
        spreads = np.array([np.ptp(loss) for _, _, loss in self.history])
        rule = self.settings["rule"]
        if rule not in ("hedge", "rep") or self.settings["delay"] or self.guarded or not self.least_start:
            return math.nan
        if rule == "rep" and max(steps * spreads) > 0.5:
            return math.nan
        return (
            -math.log(self.least_start) + (steps**2 @ spreads**2) / (8 if rule == "hedge" else 1)
        ) / steps.sum()

    def update(self, t, scale, guard):
        loss, old = self.history[max(t - self.settings["delay"], 1) - 1][2], self.strategy
        rule, step, share = self.settings["rule"], self.rate(t) / scale, min(self.rate(t), 1)
        if rule == "optimistic":
            loss, self.previous = 2 * loss - (loss if t == 1 else self.previous), loss
        if rule in ("hedge", "optimistic"):
            self.guarded += step * np.ptp(loss) > guard
            new = old * np.exp(-np.minimum(step * (loss - loss.min()), guard))
        elif rule == "rep":
            worst = max((loss - old @ loss)[old > 0])
            if step * worst >= 1:
                step, self.guarded = 0.5 / worst, self.guarded + 1
            new = old + step * old * (old @ loss - loss)
        elif rule == "projected":
            new = project(old - step * loss)
        elif rule == "best_response":
            best = np.isclose(loss, loss.min(), rtol=1e-12, atol=0)
            new = (1 - share) * old + share * best / best.sum()
        else:
            self.smoothed = (1 - share) * (
                -np.log(old) * scale / 10 if t == 1 else self.smoothed
            ) + share * loss
            new = np.exp(-10 * (self.smoothed - self.smoothed.min()) / scale)
        self.strategy = new / new.sum()


class Twin:
    """`paths` gives each population's labels, and `agents` each one's population, start and rate factor."""

    def __init__(self, edges, populations, paths, agents, scale, guard, best):
        self.populations, self.paths, self.scale, self.guard, self.best = (
            populations,
            paths,
            scale,
            guard,
            best,
        )
        self.graph, self.costs, self.ends = nx.MultiDiGraph(), {}, {}
        for u, v, coefficients in edges:
            copy = self.graph.number_of_edges(u, v) + 1
            label = f"{u}>{v}" + (f"#{copy}" if copy > 1 else "")
            self.graph.add_edge(u, v, label)
            self.costs[label], self.ends[label] = Polynomial(coefficients), (u, v)
        self.drivers = [
            Driver(n, name, populations[name], *rest) for n, (name, *rest) in enumerate(agents, 1)
        ]
        self.rows, self.past = defaultdict(list), []

    def steps(self, path):
        return [f"{u.split('#')[0]}>{v}" for u, v in pairwise(path.split(">"))]

    def flows(self, shares):
        flows = dict.fromkeys(self.costs, 0.0)
        for name, labels in self.paths.items():
            for path, share in zip(labels, shares[name], strict=True):
                for edge in self.steps(path):
                    flows[edge] += self.populations[name]["mass"] * share
        return flows

    def losses(self, flows):
        return {
            name: np.array(
                [sum(self.costs[edge](flows[edge]) for edge in self.steps(path)) for path in labels]
            )
            for name, labels in self.paths.items()
        }

    def potential(self, flows):
        return sum(cost.integ()(flows[edge]) for edge, cost in self.costs.items())

    def play(self, rounds):
        for t in range(1, rounds + 1):
            shares = {
                name: np.mean([d.strategy for d in self.drivers if d.name == name], 0) for name in self.paths
            }
            losses = self.losses(self.flows(shares))
            one_schedule = (
                len({(p["rate"]["decay"], p["rate"]["offset"]) for p in self.populations.values()}) == 1
            )
            self.past.append((self.drivers[0].schedule(t) if one_schedule else 1, shares, losses))
            for driver in self.drivers:
                driver.history.append((t, driver.strategy, losses[driver.name]))
            self.record_network(t, shares, losses)
            self.record_agents(t, losses)
            for driver in self.drivers:
                driver.update(t, self.scale, self.guard)
        return {table: pd.DataFrame(rows) for table, rows in self.rows.items()}

    def record_network(self, t, shares, losses):
        flows, weight = self.flows(shares), sum(gamma for gamma, _, _ in self.past)
        mean = {name: sum(gamma * each[name] for gamma, each, _ in self.past) / weight for name in shares}
        costs = {edge: cost(flows[edge]) for edge, cost in self.costs.items()}
        total, cheapest, regret, moved = sum(flows[edge] * costs[edge] for edge in costs), 0, 0, 0
        for name, each in self.populations.items():
            ends = each["origin"], each["destination"]
            cheapest += each["mass"] * nx.dijkstra_path_length(
                self.graph, *ends, lambda u, v, d: min(map(costs.get, d))
            )
            regret += each["mass"] * max(
                sum(g * (s[name] @ loss[name] - loss[name]) for g, s, loss in self.past)
            )
            moved += each["mass"] * (abs(shares[name] - self.past[-2][1][name]).sum() if t > 1 else math.nan)
            columns = (
                self.paths[name],
                shares[name],
                losses[name],
                mean[name],
                self.losses(self.flows(mean))[name],
            )
            for path, share, loss, average, at_average in zip(*columns, strict=True):
                self.rows["paths"].append(
                    {
                        "round": t,
                        "population": name,
                        "path": path,
                        "share": share,
                        "flow": share * each["mass"],
                    }
                    | {"loss": loss, "average_share": average, "loss_at_average": at_average}
                )
        for edge, (u, v) in self.ends.items():
            self.rows["edges"].append(
                {"round": t, "edge": edge, "from": u, "to": v, "flow": flows[edge], "cost": costs[edge]}
            )
        self.rows["rounds"].append(
            {
                "round": t,
                "potential": self.potential(flows),
                "potential_gap": self.potential(flows) - self.best,
            }
            | {"relative_gap": 1 - cheapest / total, "total_cost": total}
            | {
                "average_potential_gap": self.potential(self.flows(mean)) - self.best,
                "potential_bound": regret / weight,
            }
            | {"movement": moved / sum(each["mass"] for each in self.populations.values())}
        )

    def record_agents(self, t, losses):
        for name, each in self.populations.items():
            rows = []
            for driver in (driver for driver in self.drivers if driver.name == name):
                who = {"round": t, "agent": driver.number, "population": name}
                rows.append(
                    who
                    | {"rate": driver.rate(t), "loss": driver.strategy @ losses[name]}
                    | {
                        "discounted_regret": driver.regret(driver.schedule),
                        "regret_bound": driver.bound(self.scale),
                    }
                    | {"average_regret": driver.regret(lambda _: 1)}
                )
                for path, probability in zip(self.paths[name], driver.strategy, strict=True):
                    self.rows["strategies"].append(who | {"path": path, "probability": probability})
            means = {
                key: np.mean([row[key] for row in rows])
                for key in ("rate", "loss", "discounted_regret", "average_regret")
            }
            self.rows["populations"].append({"round": t, "population": name, "mass": each["mass"]} | means)
            self.rows["regret"] += rows
