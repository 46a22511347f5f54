name: paper-questions-hippo
description: The same scenes, answered by HiPPo as the worth of a right answer varies.
env: TabletopQuery-v0
env_args: {query: "where are the blue circles?", difficulty: paper}
agent: hippo
seeds: 40
sweep:
  env_args.alpha: [0.1, 0.3, 1, 3, 10]
