name: constant
description: The robot looks for the ball under the light in which it learned its colours.
env: AiboFindBall-v0
env_args: {lux: 1000, kelvin: 3200}
agent: static
calibrate: [{lux: 1000, kelvin: 3200}]
seeds: 15
expect:
  - {metric: success, min: 0.9}
