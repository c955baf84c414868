{{/* The variables that the chart works out from its values, as a YAML map. */}}
{{- define "stopbox.derivedSettings" -}}
STOPBOX_STOP_SECONDS: {{ .Values.stopSeconds | quote }}
STOPBOX_MODULE_CACHE_DIR: /cache/modules
{{- with .Values.publicUrl }}
STOPBOX_PUBLIC_URL: {{ quote . }}
{{- end }}
{{- if eq .Values.database "sqlite" }}
STOPBOX_DATABASE_URL: sqlite:////data/stopbox.db
{{- end }}
{{- if .Values.policy }}
STOPBOX_POLICY_FILE: /etc/stopbox/policy/policy.yml
{{- end }}
{{- if .Values.recipes }}
STOPBOX_RECIPES_DIR: /etc/stopbox/recipes
{{- end }}
{{- range $name, $key := .Values.existingSecret.keys }}
{{ $name }}_FILE: /etc/stopbox/secrets/{{ $key }}
{{- end }}
{{- range $name, $reference := .Values.vault.secrets }}
{{ $name }}_VAULT: {{ quote $reference }}
{{- end }}
{{- if .Values.vault.url }}
STOPBOX_VAULT_URL: {{ quote .Values.vault.url }}
STOPBOX_VAULT_ROLE: {{ quote .Values.vault.role }}
STOPBOX_VAULT_AUTH_MOUNT: {{ quote .Values.vault.authMount }}
STOPBOX_VAULT_POD_TOKEN_FILE: /etc/stopbox/vault/token
{{- with .Values.vault.namespace }}
STOPBOX_VAULT_NAMESPACE: {{ quote . }}
{{- end }}
{{- if .Values.vault.caConfigMap }}
STOPBOX_VAULT_CA_FILE: /etc/stopbox/vault/ca.crt
{{- end }}
{{- end }}
{{- end -}}

{{- define "stopbox.environment" -}}
{{- range $name, $value := merge (include "stopbox.derivedSettings" . | fromYaml) (.Values.settings | default dict) }}
- name: {{ $name }}
  {{- /* `quote` alone would write an App's id as 1.234567e+06. */}}
  value: {{ ternary $value (toJson $value) (kindIs "string" $value) | quote }}
{{- end }}
{{- with .Values.extraEnv }}
{{ toYaml . }}
{{- end }}
{{- end -}}
