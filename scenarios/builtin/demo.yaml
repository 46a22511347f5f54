name: demo
description: >-
  A robot that knows no colours learns them from its own camera and walks to the ball.
  Then dusk falls, and what it learned no longer fits.
env: AiboFindBall-v0
env_args:
  locomotion: walk
  start: [0, 0, 0]
  ball: [0.6, 1.2]
  rounds: 4
  time_limit_s: 16
  lighting:
    - {at: 0, lux: 1000, kelvin: 3200}
    - {at: 7, over: 3, lux: 250, kelvin: 2300}
agent: static
calibrate: [{lux: 1000, kelvin: 3200}]
