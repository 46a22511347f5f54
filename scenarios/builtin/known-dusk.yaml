name: known-dusk
description: A quick form of the sudden rows of the paper's Table 3. The light drops to one that was learned before.
env: AiboFindBall-v0
env_args: {lighting: sudden, ball: [2, 0], locomotion: glide, frame_skip: 2, time_limit_s: 14}
calibrate: [{lux: 1000, kelvin: 3200}, {lux: 400, kelvin: 2300}]
seeds: 12
sweep:
  agent: [minor, major, paper]
expect:
  - {metric: success, min: 0.75, where: {agent: major}}
  - {metric: success, min: 0.75, where: {agent: paper}}
  - {metric: detection_delay_s, max: 2, where: {agent: paper}}
