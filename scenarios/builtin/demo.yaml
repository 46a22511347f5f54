name: demo
description: >-
  Two robots learn their colours from their own cameras, and chase the ball. Then dusk falls, and later the
  lamps turn cold and bright. Above, adaptive follows the light. Below, static goes blind.
env: AiboFindBall-v0
env_args:
  locomotion: walk
  start: [0, 0, 0]
  ball: [0.6, 1.2]
  rounds: 2
  time_limit_s: 14
  lighting:
    - {at: 0, lux: 1000, kelvin: 3200}
    - {at: 3.5, over: 2, lux: 300, kelvin: 2300}
    - {at: 8.5, lux: 2400, kelvin: 6500}
agent: adaptive
beside: static
calibrate: [{lux: 1000, kelvin: 3200}]
