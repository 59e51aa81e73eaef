# Push an image made from the Dockerfile, name it under images, and then:
#   cd deploy && (umask 077; ./secrets.sh > .env) && kubectl apply -k .
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: belfry
resources:
  - kubernetes/namespace.yaml
  - kubernetes/nats.yaml
  - kubernetes/api.yaml
  - kubernetes/executor.yaml
images:
  - {name: belfry, newName: belfry, newTag: latest}
configMapGenerator:
  - name: nats
    files: [nats/nats.conf, nats/accounts.conf]
secretGenerator:
  - name: belfry
    envs: [.env]
