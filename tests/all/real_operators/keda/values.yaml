image: {pullPolicy: IfNotPresent}
# The cluster has no DNS.
extraArgs:
  metricsAdapter:
    metrics-service-address: $(KEDA_OPERATOR_SERVICE_HOST):9666
    metrics-service-grpc-authority: keda-operator.keda.svc.cluster.local
