name: sudden
description: While the robot looks for the ball, the light turns dim and warm at once.
env: AiboFindBall-v0
env_args: {lighting: sudden, locomotion: glide, frame_skip: 2, time_limit_s: 12}
calibrate: [{lux: 1000, kelvin: 3200}]
seeds: 24
sweep:
  agent: [static, minor, major, paper, gray-world, oracle, adaptive]
expect:
  - {metric: success, min: 0.9, where: {agent: adaptive}}
  - {metric: mean_iou, min: 0.65, where: {agent: adaptive}}
  - {metric: recovery_s, max: 0.5, where: {agent: adaptive}}
  - {metric: detection_delay_s, max: 0.5, where: {agent: adaptive}}
