{{- if .Values.ingress.enabled }}
{{- $host := (urlParse .Values.publicUrl).hostname }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ include "stopbox.name" . }}
  labels: {{- include "stopbox.labels" . | nindent 4 }}
  {{- with .Values.ingress.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with .Values.ingress.tlsSecret }}
  tls:
    - secretName: {{ quote . }}
      hosts: [{{ quote $host }}]
  {{- end }}
  rules:
    - host: {{ quote $host }}
      http:
        paths:
          {{- /* Not all of `/`, because /metrics needs no sign-in. */}}
          {{- range $path, $type := dict "/webhooks" "Prefix" "/api" "Prefix" "/dashboard" "Prefix" "/healthz" "Exact" }}
          - path: {{ $path }}
            pathType: {{ $type }}
            backend:
              service:
                name: {{ include "stopbox.name" $ }}
                port: {name: http}
          {{- end }}
{{- end }}
