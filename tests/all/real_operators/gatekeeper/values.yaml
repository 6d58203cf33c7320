replicas: 1
# That hook needs curl and DNS. The chart's other hooks run.
postInstall: {probeWebhook: {enabled: false}}
# A small machine is slow to start it.
controllerManager: {livenessTimeout: 30}
audit: {livenessTimeout: 30}
