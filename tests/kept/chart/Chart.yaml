# A chart as people write them. The tests put their own tag in place of each at sign.
apiVersion: v2
name: "@"
description: Runs the example operator.
version: 1.0.0
appVersion: 0.1.0
dependencies:
  - {name: gears, version: 1.0.0, alias: cogs, condition: cogs.enabled}
