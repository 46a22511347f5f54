description: The paper's Table 3. On the way to the ball, the light jumps to another known one.
env: AiboFindBall-v0
env_args:
  lighting:
    - {at: 0, lux: 1000, kelvin: 3200}
    - {at: 1, lux: 400, kelvin: 2300}
  ball: [2, 0]
agent: paper
calibrate: [{lux: 1000, kelvin: 3200}, {lux: 400, kelvin: 2300}]
seeds: 5
sweep:
  agent: [minor, paper]
expect:
  - {metric: success, min: 1, where: {agent: paper}}
  - {metric: success, max: 0.5, where: {agent: minor}}
