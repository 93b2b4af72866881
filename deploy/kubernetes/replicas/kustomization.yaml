# Several pods, which must all judge alike. So they run the ConfigMap's recipes, and the console cannot save.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../base]
replicas: [{ name: linelens, count: 2 }]
patches:
  - patch: |
      apiVersion: apps/v1
      kind: StatefulSet
      metadata:
        name: linelens
      spec:
        template:
          spec:
            containers:
              - name: linelens
                env:
                  - { name: LINELENS_RECIPES, value: /recipes }
                  - { name: LINELENS_RECIPES_FROM, $patch: delete }
