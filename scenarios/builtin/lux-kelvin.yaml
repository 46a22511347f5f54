name: lux-kelvin
description: The robot learns its colours under 1000 lux at 3200 K, then looks for the ball under other lights.
env: AiboFindBall-v0
env_args: {locomotion: glide, lux: 1000, kelvin: 3200, time_limit_s: 30}
agent: static
calibrate: [{lux: 1000, kelvin: 3200}]
seeds: 8
sweep:
  env_args.lux: [250, 500, 750, 1000, 1500]
  env_args.kelvin: [2300, 2800, 3200, 4000, 5500]
