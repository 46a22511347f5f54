description: While the robot chases balls, the light jumps to one that it has never seen.
env: AiboFindBall-v0
env_args:
  lighting:
    - {at: 0, lux: 1000, kelvin: 3200}
    - {at: 3, lux: 400, kelvin: 2300}
  rounds: 1000
  time_limit_s: 150
agent: paper
calibrate: [{lux: 1000, kelvin: 3200}]
seeds: 5
sweep:
  env_args.lighting.1.lux: [400, 1600]
  env_args.lighting.1.kelvin: [2300, 4000]
expect:
  - {metric: changes_reported, min: 0.9}
  - {metric: colors_right, min: 0.9}  # Defined only where it learned anew, hence the next line.
  - {metric: recovery_s, max: 90}
