{{- with .Values.policy }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "stopbox.name" $ }}-policy
  labels: {{- include "stopbox.labels" $ | nindent 4 }}
data:
  policy.yml: |
    {{- toYaml . | nindent 4 }}
{{- end }}
{{- with .Values.recipes }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "stopbox.name" $ }}-recipes
  labels: {{- include "stopbox.labels" $ | nindent 4 }}
data: {{- toYaml . | nindent 2 }}
{{- end }}
