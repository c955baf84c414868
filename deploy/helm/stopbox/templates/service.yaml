apiVersion: v1
kind: Service
metadata:
  name: {{ include "stopbox.name" . }}
  labels: {{- include "stopbox.labels" . | nindent 4 }}
spec:
  selector:
    {{- include "stopbox.selector" . | nindent 4 }}
    app.kubernetes.io/component: web
  ports:
    - {name: http, port: 80, targetPort: http}
