apiVersion: v1
kind: Service
metadata:
  name: linelens
spec:
  selector: { app.kubernetes.io/name: linelens }
  ports: [{ name: http, port: 8000, targetPort: http }]
---
# Names each pod, as linelens-0.linelens-pods, for its own /results and /metrics.
apiVersion: v1
kind: Service
metadata:
  name: linelens-pods
spec:
  clusterIP: None
  selector: { app.kubernetes.io/name: linelens }
  ports: [{ name: http, port: 8000, targetPort: http }]
