fullnameOverride: ""
replicas: 1
# Every namespace, if empty.
watchNamespace: ""
crds:
  enabled: false
  keep: true
cogs:
  enabled: true
password: ""
farewell: false
