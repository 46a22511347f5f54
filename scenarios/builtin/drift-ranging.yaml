name: drift-ranging
description: A quick form of the paper's Table 2. The robot stands and pans its head while the light drifts.
env: AiboGoToPose-v0
env_args:
  lighting: [{at: 0, over: 20, lux: 400, kelvin: 2300}]
  start: [1.2, 0.6, 0.3]
  ball: [1.9, 0.5]
  wait_s: 22
  time_limit_s: 0.1
  locomotion: glide
  frame_skip: 2
calibrate: [{lux: 1000, kelvin: 3200}]
seeds: 10
sweep:
  agent: [static, paper]
expect:
  - {metric: relative_range_error, max: 0.04, where: {agent: paper}}
  - {metric: bearing_error_rad, max: 0.037, where: {agent: paper}}
  - {metric: pixel_accuracy, min: 0.93, where: {agent: paper}}
