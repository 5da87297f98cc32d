# Fluent Bit on every control-plane node. Set the two values, then: kubectl apply -k deploy/shippers
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: kube-system
resources: [daemonset.yaml]
configMapGenerator:
  - name: klaxon-shipper-env
    literals:
      - CLUSTER=my-cluster
      - KAFKA_BROKERS=kafka.example.com:9092
  - name: klaxon-shipper
    files: [fluent-bit.yaml]
