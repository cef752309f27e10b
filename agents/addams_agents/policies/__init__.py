"""The policies that we ship or load, and the loop that plays games between policies."""

from addams_agents.policies import network, tabular, tree_search

__all__ = ["network", "tabular", "tree_search"]  # importing a stored kind enters it in the table
