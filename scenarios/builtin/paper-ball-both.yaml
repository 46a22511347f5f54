description: The paper's Table 3. Watch the ball through a jump to a known light and a 5 s drift, then walk to it.
env: AiboFindBall-v0
env_args:
  lighting:
    - {at: 0, lux: 1000, kelvin: 3200}
    - {at: 1, lux: 400, kelvin: 2300}
    - {at: 4, over: 5, lux: 550, kelvin: 2600}
  wait_s: 9
  start: [0, 0, 0.2]
  ball: [2, 0]
agent: paper
calibrate: [{lux: 1000, kelvin: 3200}, {lux: 400, kelvin: 2300}]
seeds: 5
sweep:
  agent: [paper]
expect:
  - {metric: success, min: 1, where: {agent: paper}}
