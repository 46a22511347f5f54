description: The paper's Table 1. Learn every colour from nothing, in 7 layouts from 15 starts.
env: AiboColorLearning-v0
env_args:
  lighting: {random: {lux: [400, 1600], kelvin: [2300, 4000]}}
agent: paper
seeds: 15
sweep:
  env_args.layout: [standard, 1, 2, 3, 4, 5, 6]
expect:
  - {metric: colors_right, min: 1}
  - {metric: time_s, max: 180}
