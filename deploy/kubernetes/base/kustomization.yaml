apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [statefulset.yaml, services.yaml]
# Name the image that you built and pushed.
images: [{ name: linelens, newName: linelens, newTag: 0.1.0 }]
