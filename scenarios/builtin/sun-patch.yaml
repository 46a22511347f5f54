name: sun-patch
description: The sun falls on a part of the field.
env: AiboFindBall-v0
env_args: {lighting: sun-patch, locomotion: glide, frame_skip: 2, time_limit_s: 12}
calibrate: [{lux: 1000, kelvin: 3200}]
seeds: 24
sweep:
  agent: [static, paper, gray-world, adaptive]
expect:
  - {metric: success, min: 0.9, where: {agent: adaptive}}
  - {metric: mean_iou, min: 0.65, where: {agent: adaptive}}
