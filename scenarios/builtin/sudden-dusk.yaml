name: sudden-dusk
description: Two seconds into the search for the ball, the light turns dim and warm at once.
env: AiboFindBall-v0
env_args:
  lighting:
    - {at: 0, lux: 1000, kelvin: 3200}
    - {at: 2, lux: 400, kelvin: 2300}
agent: static
calibrate: [{lux: 1000, kelvin: 3200}]
seeds: 15
