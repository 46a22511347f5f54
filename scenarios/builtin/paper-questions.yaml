name: paper-questions
description: The paper's test of reliability on the tabletop, for the agents that trust each outcome.
env: TabletopQuery-v0
env_args: {query: "where are the blue circles?", difficulty: paper}
agent: naive
seeds: 40
sweep:
  agent: [naive, continual]
