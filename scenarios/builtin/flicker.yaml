name: flicker
description: The lamps flicker with the mains, and bands crawl over the picture.
env: AiboFindBall-v0
env_args: {lighting: flicker, locomotion: glide, frame_skip: 2, time_limit_s: 12}
calibrate: [{lux: 1000, kelvin: 3200}]
seeds: 24
sweep:
  agent: [static, paper, gray-world, adaptive]
expect:
  - {metric: success, min: 0.75, where: {agent: static}}
  - {metric: success, min: 0.75, where: {agent: paper}}
  - {metric: success, min: 0.9, where: {agent: adaptive}}
  - {metric: mean_iou, min: 0.65, where: {agent: adaptive}}
