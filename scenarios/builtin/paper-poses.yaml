description: The paper's Table 1. Walk to ten poses, with learned colours, true ones or none.
env: AiboGoToPose-v0
env_args:
  lighting:
    - {at: 0, lux: 1000, kelvin: 3200}
agent: paper
calibrate: [{lux: 1000, kelvin: 3200}, {lux: 400, kelvin: 2300}]
seeds: 5
sweep:
  agent: [paper, oracle, odometry]
expect:
  - {metric: pixel_accuracy, min: 0.95, where: {agent: paper}}
  - {metric: goal_x_error_m, max: 0.096, where: {agent: paper}}
  - {metric: goal_y_error_m, max: 0.111, where: {agent: paper}}
  - {metric: goal_heading_error_rad, max: 0.157, where: {agent: paper}}
