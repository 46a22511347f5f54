name: lights
description: My agent reaches the ball in bright light and in dim.
env: AiboFindBall-v0
env_args: {locomotion: glide, clutter: 0, frame_skip: 3, time_limit_s: 12}
agent: my_agent:Chaser
seeds: 12
sweep:
  env_args.lux: [500, 1000]
expect:
  - {metric: success, min: 0.5}
