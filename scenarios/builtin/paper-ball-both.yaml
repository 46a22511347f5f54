description: The paper's Table 3. The light jumps to a known one, holds for 3 s, then drifts for 5 s.
env: AiboFindBall-v0
env_args:
  lighting:
    - {at: 0, lux: 1000, kelvin: 3200}
    - {at: 1, lux: 400, kelvin: 2300}
    - {at: 4, over: 5, lux: 550, kelvin: 2600}
  ball: [2, 0]
agent: paper
calibrate: [{lux: 1000, kelvin: 3200}, {lux: 400, kelvin: 2300}]
seeds: 5
sweep:
  agent: [paper]
expect:
  - {metric: success, min: 1, where: {agent: paper}}
