name: constant
description: The robot looks for the ball under the light in which it learned its colours.
env: AiboFindBall-v0
env_args: {lighting: constant, locomotion: glide, frame_skip: 2, time_limit_s: 12}
calibrate: [{lux: 1000, kelvin: 3200}]
seeds: 24
sweep:
  agent: [static, minor, major, paper, gray-world, oracle]
expect:
  - {metric: success, min: 0.75, where: {agent: static}}
  - {metric: success, min: 0.75, where: {agent: paper}}
