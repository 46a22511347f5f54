name: Lighting

on: [push, pull_request]

permissions:
  contents: read

jobs:
  regress:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11" # The one version for which PyBullet has a wheel.
      - name: Install chromagym
        # Set this repository variable to a path, or to git+https://HOST/OWNER/chromagym.git@COMMIT.
        # Pin the commit: the baseline describes one version of the simulator.
        env:
          CHROMAGYM_SOURCE: ${{ vars.CHROMAGYM_SOURCE }}
        run: pip install "${CHROMAGYM_SOURCE:?Set this repository variable to a git URL or a path}"
      - name: Check the agent under changing light
        run: >-
          chromagym regress lights.yaml --baseline baseline.json
          --junit out/regress.xml --summary "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: regress
          path: out/regress.xml
