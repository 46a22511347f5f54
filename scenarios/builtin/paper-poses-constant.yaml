description: The walks of paper-poses-slow, under constant light.
env: AiboGoToPose-v0
env_args:
  lighting:
    - {at: 0, lux: 1000, kelvin: 3200}
  goals: 2
agent: paper
calibrate: [{lux: 1000, kelvin: 3200}, {lux: 400, kelvin: 2300}]
seeds: 4
expect:
  - {metric: pixel_accuracy, min: 0.95}
  - {metric: goal_x_error_m, max: 0.096}
  - {metric: goal_y_error_m, max: 0.111}
  - {metric: goal_heading_error_rad, max: 0.157}
