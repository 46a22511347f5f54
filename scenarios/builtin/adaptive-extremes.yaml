description: The light jumps far from the one in which the robot learned its colours.
env: AiboFindBall-v0
env_args:
  lighting: [{at: 1, lux: 1000, kelvin: 3200}]
  locomotion: glide
  frame_skip: 2
  time_limit_s: 12
agent: adaptive
calibrate: [{lux: 1000, kelvin: 3200}]
seeds: 12
sweep:
  env_args.lighting.0.lux: [200, 3200]
  env_args.lighting.0.kelvin: [2000, 6500]
expect:
  - {metric: success, min: 0.9}
