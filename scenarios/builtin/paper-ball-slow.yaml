description: The paper's Table 3. Watch the ball through a 20 s drift, then walk to it.
env: AiboFindBall-v0
env_args:
  lighting:
    - {at: 0, lux: 1000, kelvin: 3200}
    - {at: 0, over: 20, lux: 1600, kelvin: 4000}
  wait_s: 20
  start: [0, 0, 0.2]
  ball: [2, 0]
agent: paper
calibrate: [{lux: 1000, kelvin: 3200}, {lux: 400, kelvin: 2300}]
seeds: 5
sweep:
  agent: [major, paper]
expect:
  - {metric: success, min: 1, where: {agent: paper}}
  - {metric: time_s, max: 28, where: {agent: paper}}  # It includes the wait.
  - {metric: success, max: 0.5, where: {agent: major}}
