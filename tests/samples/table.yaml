name: table
env: TabletopQuery-v0
env_args:
  objects: [red circle, blue mug]
  query: what colour is the mug?
  difficulty: {shake: 3, size_m: [0.07, 0.1]}
  operators: [color, shape, sift]
  lighting:
    random: {lux: [400, 1600], kelvin: [2300, 4000], squares: odd}
  randomize: all
agent: hippo
agent_args: {max_runs: 2}
seeds: 5
sweep:
  env_args.alpha: [1, 10]
