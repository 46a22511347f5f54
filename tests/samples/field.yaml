name: field
env: AiboFindBall-v0
env_args:
  camera: {width: 52, shutter: 1/125, white_balance: indoor}
  layout: {yellow-goal: [0, 1.8]}
  robots: [[red, 1, 1, 30 deg]]
  start: [0, 0, 0.5]
  ball: [1.5, 0]
  lighting:
    lamps: [{position: [0, 0, 2.5], aim: [0, 0, -1], level: 2}]
    sun: {lux: 100}
    keyframes:
      - {at: 2 s, over: 1, lux: 400 lux, kelvin: 2300}
agent: static
agent_args: {}
calibrate: [{lux: 1000, spectrum: FL11}]
seeds: [3, 4]
sweep:
  env_args.lighting.keyframes.0.lux: [400, 800]
expect:
  - {metric: success, min: 0.9, where: {agent: static}}
train:
  algorithm: PPO
  steps: 20000
  senses: [image]
  move_head: false
  settings: {n_steps: 64, learning_rate: 0.001}
  env_args: {frame_skip: 8}
  warm_up: {steps: 5000, env_args: {ball_range_m: [0.5, 1.5]}}
  evaluate: {every: 10000, episodes: 5}
