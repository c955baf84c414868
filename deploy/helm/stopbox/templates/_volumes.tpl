{{- define "stopbox.volumeMounts" -}}
- {name: tmp, mountPath: /tmp}
- {name: cache, mountPath: /cache}
{{- if eq .Values.database "sqlite" }}
- {name: data, mountPath: /data}
{{- end }}
{{- if .Values.policy }}
- {name: policy, mountPath: /etc/stopbox/policy, readOnly: true}
{{- end }}
{{- if .Values.recipes }}
- {name: recipes, mountPath: /etc/stopbox/recipes, readOnly: true}
{{- end }}
{{- if .Values.existingSecret.keys }}
- {name: secrets, mountPath: /etc/stopbox/secrets, readOnly: true}
{{- end }}
{{- if .Values.vault.url }}
- {name: vault, mountPath: /etc/stopbox/vault, readOnly: true}
{{- end }}
{{- with .Values.extraVolumeMounts }}
{{ toYaml . }}
{{- end }}
{{- end -}}

{{- define "stopbox.volumes" -}}
{{- $name := include "stopbox.name" . -}}
- name: tmp
  emptyDir: {sizeLimit: 512Mi}
- name: cache
  emptyDir: {sizeLimit: 1Gi}
{{- if eq .Values.database "sqlite" }}
- name: data
  persistentVolumeClaim:
    claimName: {{ .Values.persistence.existingClaim | default $name | quote }}
{{- end }}
{{- if .Values.policy }}
- name: policy
  configMap: {name: {{ $name }}-policy}
{{- end }}
{{- if .Values.recipes }}
- name: recipes
  configMap: {name: {{ $name }}-recipes}
{{- end }}
{{- if .Values.existingSecret.keys }}
- name: secrets
  secret:
    secretName: {{ quote .Values.existingSecret.name }}
    items:
      {{- range values .Values.existingSecret.keys | uniq | sortAlpha }}
      - {key: {{ quote . }}, path: {{ quote . }}}
      {{- end }}
{{- end }}
{{- if .Values.vault.url }}
- name: vault
  projected:
    sources:
      - serviceAccountToken:
          path: token
          expirationSeconds: 3600
          {{- with .Values.vault.audience }}
          audience: {{ quote . }}
          {{- end }}
      {{- with .Values.vault.caConfigMap }}
      - configMap:
          name: {{ quote . }}
          items: [{key: ca.crt, path: ca.crt}]
      {{- end }}
{{- end }}
{{- with .Values.extraVolumes }}
{{ toYaml . }}
{{- end }}
{{- end -}}
