description: The paper's Table 2. Stand and measure the object ahead while the light drifts for 20 s.
env: AiboGoToPose-v0
env_args:
  lighting:
    - {at: 0, lux: 1000, kelvin: 3200}
    - {at: 0, over: 20, lux: 1600, kelvin: 4000}
  ball: [0, 0.9]
  wait_s: 20
  time_limit_s: 0.1
agent: paper
calibrate: [{lux: 1000, kelvin: 3200}, {lux: 400, kelvin: 2300}]
seeds: 4
sweep:
  agent: [paper, static]
  env_args.start:
    - [-0.5, 0.9, 0]  # The ball at 0.5 m
    - [-1, 0.9, 0]  # The ball at 1 m
    - [1.35, 0.95, 1.5708]  # A beacon at 1 m
    - [1.2, 0, 0]  # A goal at 1.5 m
expect:
  - {metric: faced_relative_range_error, max: 0.04, where: {agent: paper}}
  - {metric: faced_bearing_error_rad, max: 0.0367, where: {agent: paper}}
  - {metric: faced_detection_rate, min: 0.9, where: {agent: paper}}
