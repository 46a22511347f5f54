name: demo-question
description: >-
  hippo-plus is asked about a table as dusk falls. It chooses which operator to try on which region,
  and looks again only where it is in doubt.
env: TabletopQuery-v0
env_args:
  query: where are the blue circles?
  objects: [blue circle, red circle, blue square, green triangle, red mug]
  lighting:
    - {at: 0, lux: 1000, kelvin: 3200}
    - {at: 0.4, over: 2, lux: 500, kelvin: 2600}
agent: hippo-plus
