apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../base]
images: [{ name: linelens, newName: linelens, newTag: 0.1.0-gpu }]
patches:
  - patch: |
      apiVersion: apps/v1
      kind: StatefulSet
      metadata:
        name: linelens
      spec:
        template:
          spec:
            tolerations: [{ key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }]
            containers:
              - name: linelens
                resources:
                  requests: { cpu: "4", memory: 4Gi }
                  limits: { cpu: "4", memory: 8Gi, nvidia.com/gpu: 1 }
