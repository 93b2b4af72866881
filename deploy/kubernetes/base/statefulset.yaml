# A StatefulSet, so that each pod keeps its own journal through restarts and moves.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: linelens
spec:
  serviceName: linelens-pods
  # Each pod would keep its own edits of the recipes. For more than one, apply ../replicas.
  replicas: 1
  podManagementPolicy: Parallel
  selector:
    matchLabels: { app.kubernetes.io/name: linelens }
  template:
    metadata:
      labels: { app.kubernetes.io/name: linelens }
    spec:
      # Otherwise the Service would set LINELENS_PORT to its own address.
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 75
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: linelens }
      containers:
        - name: linelens
          image: linelens
          ports: [{ name: http, containerPort: 8000 }]
          env:
            - name: LINELENS_API_KEY
              valueFrom:
                secretKeyRef: { name: linelens, key: api-key }
            - name: LINELENS_EDIT_KEY
              valueFrom:
                secretKeyRef: { name: linelens, key: edit-key, optional: true }
            - name: LINELENS_MQTT
              valueFrom:
                secretKeyRef: { name: linelens, key: mqtt, optional: true }
            - name: LINELENS_WEBHOOK
              valueFrom:
                secretKeyRef: { name: linelens, key: webhook, optional: true }
            # The console saves in the volume, and what changes in the ConfigMap is copied there.
            - { name: LINELENS_RECIPES, value: /data/recipes }
            - { name: LINELENS_RECIPES_FROM, value: /recipes }
            # These two keep the service under its memory limit.
            - { name: LINELENS_MAX_MEGAPIXELS, value: "50" }
            - { name: LINELENS_MAX_BODY_MB, value: "200" }
          resources:
            requests: { cpu: "2", memory: 1Gi }
            limits: { cpu: "2", memory: 4Gi }
          startupProbe:
            httpGet: { path: /livez, port: http }
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 3
          # Not /readyz, which also turns red for a full disk. A restart would not mend that.
          livenessProbe:
            httpGet: { path: /livez, port: http }
            periodSeconds: 10
            timeoutSeconds: 5
          lifecycle:
            # Frames keep coming until the Service has dropped the pod.
            preStop:
              exec: { command: [sleep, "5"] }
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: recipes, mountPath: /recipes, readOnly: true }
      volumes:
        - name: recipes
          configMap: { name: linelens-recipes, optional: true }
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 10Gi }
