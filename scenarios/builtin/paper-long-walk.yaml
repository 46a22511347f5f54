description: Chase balls for ten minutes under constant light, without a false switch.
env: AiboFindBall-v0
env_args:
  lighting:
    - {at: 0, lux: 1000, kelvin: 3200}
  rounds: 1000
  time_limit_s: 600
agent: paper
calibrate: [{lux: 1000, kelvin: 3200}, {lux: 400, kelvin: 2300}]
expect:
  - {metric: false_alarms, max: 1}
  - {metric: time_s, min: 600}
