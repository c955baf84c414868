{{- /* A budget for a single pod would either do nothing or block every drain of its node. */}}
{{- range $component, $own := dict "web" .Values.web "worker" .Values.worker }}
{{- if gt (int $own.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "stopbox.name" $ }}-{{ $component }}
  labels: {{- include "stopbox.labels" $ | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "stopbox.selector" $ | nindent 6 }}
      app.kubernetes.io/component: {{ $component }}
{{- end }}
{{- end }}
