description: Walk to a pose while the light changes at random every 4 s.
env: AiboGoToPose-v0
env_args: {lighting: random, goals: 1, locomotion: glide, frame_skip: 2}
agent: adaptive
calibrate: [{lux: 1000, kelvin: 3200}]
seeds: 10
expect:
  - {metric: goal_x_error_m, max: 0.05}
  - {metric: goal_y_error_m, max: 0.05}
  - {metric: goal_heading_error_rad, max: 0.07}
