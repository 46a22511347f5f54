description: Learn every colour from nothing, while the light changes at random every 8 s.
env: AiboColorLearning-v0
env_args:
  lighting: {random: {lux: [400, 1600], kelvin: [2300, 4000], every: 8}}
  locomotion: glide
  frame_skip: 2
agent: adaptive
seeds: 10
expect:
  - {metric: colors_right, min: 0.75}
  - {metric: time_s, max: 60}
