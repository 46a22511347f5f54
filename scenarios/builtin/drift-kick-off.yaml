name: drift-kick-off
description: A quick form of the slow rows of the paper's Table 3. The light drifts for 20 s; the robot may walk at 16 s.
env: AiboFindBall-v0
env_args:
  lighting: [{at: 0, over: 20, lux: 400, kelvin: 2300}]
  start: [0, 0, 0.2]
  ball: [2, 0]
  wait_s: 16
  time_limit_s: 8
  locomotion: glide
  frame_skip: 2
calibrate: [{lux: 1000, kelvin: 3200}]
seeds: 12
sweep:
  agent: [major, paper]
expect:
  - {metric: success, min: 0.75, where: {agent: paper}}
