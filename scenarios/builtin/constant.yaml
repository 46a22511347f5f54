name: constant
description: The robot looks for the ball under the light in which it learned its colours.
env: AiboFindBall-v0
env_args: {lighting: constant, locomotion: glide, frame_skip: 2, time_limit_s: 12}
calibrate: [{lux: 1000, kelvin: 3200}]
seeds: 24
sweep:
  agent: [static, minor, major, paper, gray-world, oracle, adaptive]
expect:
  - {metric: success, min: 0.75, where: {agent: static}}
  - {metric: success, min: 0.75, where: {agent: paper}}
  - {metric: success, min: 0.9, where: {agent: adaptive}}
  - {metric: mean_iou, min: 0.65, where: {agent: adaptive}}
  - {metric: false_alarms, max: 0.1, where: {agent: adaptive}}
