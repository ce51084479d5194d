"""Event graphs of two made-up stories, which DEGM can learn in seconds."""

import random

import networkx as nx

STORIES = {
    "quake": [("quake", "collapse"), ("collapse", "injury"), ("collapse", "rescue")],
    "storm": [("storm", "flood"), ("flood", "evacuation")],
}
SMALL_MODEL = {"hidden_size": 32, "num_layers": 1, "inpainting_rate": 0.4}


def typed(*edges, **attributes):
    """A graph whose nodes are named after their types. `a2` is a second event of type `a`."""
    graph = nx.DiGraph(edges, **attributes)
    nx.set_node_attributes(graph, {node: node.rstrip("0123456789") for node in graph}, "type")
    return graph


def typed_edges(graph):
    return sorted((graph.nodes[source]["type"], graph.nodes[target]["type"]) for source, target in graph.edges)


def toy_graphs(count, seed=0):
    """Three in four tell of a quake. One in five has a stray event."""
    rng = random.Random(seed)
    stories = [STORIES["storm" if number % 4 == 3 else "quake"] for number in range(count)]
    return [typed(*story, *[(story[0][0], "rumour")] * (rng.random() < 0.2)) for story in stories]


def random_dag(rng, size, types="abc", density=0.3):
    names = [f"{rng.choice(types)}{number}" for number in range(size)]
    graph = typed(*((a, b) for n, a in enumerate(names) for b in names[n + 1 :] if rng.random() < density))
    graph.add_nodes_from((name, {"type": name.rstrip("0123456789")}) for name in names)
    return graph
