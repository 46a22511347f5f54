description: The paper's Table 3. Walk to the ball under constant light.
env: AiboFindBall-v0
env_args:
  lighting:
    - {at: 0, lux: 1000, kelvin: 3200}
  ball: [2, 0]
agent: paper
calibrate: [{lux: 1000, kelvin: 3200}, {lux: 400, kelvin: 2300}]
seeds: 5
sweep:
  agent: [static, paper]
expect:
  - {metric: success, min: 1}
  - {metric: time_s, max: 8}
