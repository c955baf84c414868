{{- /* Values that would lose data, show a secret, or give a pod that cannot start. This renders nothing. */ -}}
{{- $settings := .Values.settings | default dict -}}
{{- $names := concat (keys $settings) (keys .Values.existingSecret.keys) (keys .Values.vault.secrets) | sortAlpha -}}
{{- range .Values.extraEnv -}}
  {{- $names = append $names .name -}}
{{- end -}}

{{- if not .Values.image.repository -}}
  {{- fail "Set image.repository. No image is published: build the Dockerfile and push it to your registry." -}}
{{- end -}}

{{- if eq .Values.database "sqlite" -}}
  {{- if or (gt (int .Values.web.replicas) 1) (gt (int .Values.worker.replicas) 0) -}}
    {{- fail "SQLite serves one pod. For more web replicas, or any worker replicas, set database to postgresql." -}}
  {{- end -}}
  {{- if has "STOPBOX_DATABASE_URL" $names -}}
    {{- fail "STOPBOX_DATABASE_URL is given, so set database to postgresql." -}}
  {{- end -}}
{{- else if not (has "STOPBOX_DATABASE_URL" $names) -}}
  {{- fail "PostgreSQL needs STOPBOX_DATABASE_URL in existingSecret.keys or vault.secrets." -}}
{{- end -}}

{{- $derived := include "stopbox.derivedSettings" . | fromYaml -}}
{{- range $name := $names -}}
  {{- $isSecret := regexMatch "_(TOKENS?|SECRET|SECRET_ID|(PRIVATE|HMAC)_KEY|(DATABASE|QUEUE|NOTIFY)_URL)$" $name -}}
  {{- if and $isSecret (hasKey $settings $name) -}}
    {{- fail (printf "%s is a secret: move it from settings to existingSecret.keys or vault.secrets." $name) -}}
  {{- end -}}
  {{- $times := sub (len $names) (len (without $names $name)) -}}
  {{- if or (hasKey $derived $name) (gt $times 1) -}}
    {{- fail (printf "%s is set twice, or also follows from another value of the chart. Keep one." $name) -}}
  {{- end -}}
{{- end -}}

{{- if and .Values.existingSecret.keys (not .Values.existingSecret.name) -}}
  {{- fail "existingSecret.keys needs existingSecret.name." -}}
{{- end -}}
{{- if and (or .Values.vault.secrets .Values.vault.url) (not (and .Values.vault.url .Values.vault.role)) -}}
  {{- fail "Vault needs both vault.url and vault.role." -}}
{{- end -}}

{{- $given := join " " $names -}}
{{- $github := regexMatch "STOPBOX_GITHUB_(APP_ID|TOKEN)" $given -}}
{{- $gitlab := contains "STOPBOX_GITLAB_TOKEN" $given -}}
{{- if not (or $github $gitlab) -}}
  {{- fail "Configure a forge: STOPBOX_GITHUB_APP_ID, STOPBOX_GITHUB_TOKEN or STOPBOX_GITLAB_TOKEN." -}}
{{- end -}}
{{- if and $github (not (contains "STOPBOX_GITHUB_WEBHOOK_SECRET" $given)) -}}
  {{- fail "GitHub needs STOPBOX_GITHUB_WEBHOOK_SECRET." -}}
{{- end -}}
{{- if and $gitlab (not (regexMatch "STOPBOX_GITLAB_(WEBHOOK_SECRET|SIGNING_TOKEN|STATUS_CHECK_SECRET)" $given)) -}}
  {{- fail "GitLab needs STOPBOX_GITLAB_WEBHOOK_SECRET or STOPBOX_GITLAB_SIGNING_TOKEN." -}}
{{- end -}}

{{- if and .Values.ingress.enabled (not (regexMatch "^https://[^/]+/?$" .Values.publicUrl)) -}}
  {{- fail "The ingress needs a publicUrl of the form https://HOST, with no path." -}}
{{- end -}}
