name: question-dusk
description: While an agent works on a question about the table, the light turns dim and warm.
env: TabletopQuery-v0
env_args:
  query: where are the blue circles?
  lighting:
    - {at: 0, lux: 1000, kelvin: 3200}
    - {at: 0.4, over: 1, lux: 400, kelvin: 2300}
seeds: 24
sweep:
  agent: [naive, continual, hippo, hippo-plus]
