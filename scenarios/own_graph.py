"""Build a network with networkx, step the model, and watch its players with Mesa's own tools.

Run it with: python scenarios/own_graph.py
"""

import mesa
import networkx as nx

import hedgerow as hr

roads = nx.MultiDiGraph()
roads.add_edge("home", "work", cost="1 + x^2")
roads.add_edge("home", "work", cost="1.5 + x/2")  # a second road between the same places
roads.add_edge("home", "ferry", cost=0.2)
roads.add_edge("ferry", "work", cost="1/(1.5 - x/2)")  # a queue

commuters = {"origin": "home", "destination": "work", "mass": 2, "agents": 10, "rate": {"spread": 0.8}}
model = hr.RoutingModel(hr.Scenario(network=roads, populations={"commuters": commuters}))

collector = mesa.DataCollector(agent_reporters={"factor": "rate_factor", "regret": "average_regret"})
for _ in range(200):
    model.step()
    collector.collect(model)

print(collector.get_agent_vars_dataframe().loc[200].sort_values("factor"), end="\n\n")
print(model.results())
