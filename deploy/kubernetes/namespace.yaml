apiVersion: v1
kind: Namespace
metadata:
  name: belfry
  labels:
    pod-security.kubernetes.io/enforce: restricted
