"""Players written in plain Python: each copies a better-off neighbour in a social network.

Run it with: python scenarios/imitation.py
"""

import networkx as nx
import numpy as np

import hedgerow as hr


class Imitator(hr.Player):
    """Moves part of the way to the strategy of a random friend, if that friend paid less."""

    friends: list["Imitator"]

    def learn(self, losses: np.ndarray, step: float) -> np.ndarray:
        friend = self.random.choice(self.friends)
        pull = min(step * max(self.loss - friend.loss, 0), 1)
        return (1 - pull) * self.distribution + pull * friend.distribution


scenario = hr.Scenario(
    rounds=200,
    network={"name": "icml"},
    populations={
        "imitators": {
            "origin": 0,
            "destination": 1,
            "agents": 40,
            "rule": Imitator,
            "rate": {"decay": 0},
            "start": "random",
        },
        "learners": {"origin": 2, "destination": 3, "agents": 1000},  # these stay compiled
    },
)
model = hr.RoutingModel(scenario)

imitators = list(model.agents_by_type[Imitator])
friendships = nx.connected_watts_strogatz_graph(len(imitators), k=4, p=0.2, seed=0)
for number, player in enumerate(imitators):
    player.friends = [imitators[other] for other in friendships[number]]

model.run()
print(model.results())
