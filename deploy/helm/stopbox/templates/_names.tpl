{{- define "stopbox.name" -}}
{{- ternary .Release.Name (printf "%s-stopbox" .Release.Name) (contains "stopbox" .Release.Name) | trunc 55 | trimSuffix "-" -}}
{{- end -}}

{{- define "stopbox.serviceAccount" -}}
{{- .Values.serviceAccount.name | default (ternary (include "stopbox.name" .) "default" .Values.serviceAccount.create) -}}
{{- end -}}

{{- define "stopbox.selector" -}}
app.kubernetes.io/name: stopbox
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "stopbox.labels" -}}
{{ include "stopbox.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end -}}
