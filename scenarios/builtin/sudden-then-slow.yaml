name: sudden-then-slow
description: The light turns dim and warm at once, then drifts to bright and cool.
env: AiboFindBall-v0
env_args: {lighting: sudden-then-slow, locomotion: glide, frame_skip: 2, time_limit_s: 12}
calibrate: [{lux: 1000, kelvin: 3200}]
seeds: 24
sweep:
  agent: [static, paper, gray-world, adaptive]
expect:
  - {metric: success, min: 0.9, where: {agent: adaptive}}
  - {metric: mean_iou, min: 0.65, where: {agent: adaptive}}
