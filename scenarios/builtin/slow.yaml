name: slow
description: While the robot walks to two balls in turn, the light drifts to dim and warm.
env: AiboFindBall-v0
env_args: {lighting: slow, locomotion: glide, frame_skip: 2, time_limit_s: 16, rounds: 2}
calibrate: [{lux: 1000, kelvin: 3200}]
seeds: 24
sweep:
  agent: [static, minor, major, paper, gray-world, oracle, adaptive]
expect:
  - {metric: success, min: 0.9, where: {agent: adaptive}}
  - {metric: mean_iou, min: 0.65, where: {agent: adaptive}}
