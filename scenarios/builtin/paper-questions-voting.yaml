name: paper-questions-voting
description: The same scenes, answered by the majority of repeated looks.
env: TabletopQuery-v0
env_args: {query: "where are the blue circles?", difficulty: paper}
agent: voting
seeds: 40
sweep:
  agent_args.repeats: [3, 7]
