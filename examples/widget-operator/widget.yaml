apiVersion: example.com/v1
kind: Widget
metadata:
  name: hello
spec:
  replicas: 1
  message: hello
