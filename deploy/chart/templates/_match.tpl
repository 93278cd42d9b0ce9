{{/*
The CEL expressions that decide which webhook entry a request goes to. If an expression of a fail-closed entry fails,
the API server refuses the request even while the webhook is up. So every field is read as optional, and those entries
look up each of our keys, since a walk over all annotations could exhaust CEL's cost budget.
CEL has no variables here, so `[value].exists(name, ...)` is used to give a value a name.
The "refused" templates take the namespace's mode as their argument.
*/}}

{{/* The keys, other than mode, whose use is refused while the webhook is down. */}}
{{- define "graceguard.cel.settings" -}}
'dereg-delay', 'drain-p99', 'margin', 'buffer', 'sidecars', 'skip-containers', 'hook-duration', 'ignore', 'traffic', 'witness'
{{- end }}

{{- define "graceguard.cel.lenientModes" -}}
'disabled', 'audit', 'repair'
{{- end }}

{{- define "graceguard.cel.notMirror" -}}
!object.metadata.?annotations[?'kubernetes.io/config.mirror'].hasValue()
{{- end }}

{{- define "graceguard.cel.notOwned" -}}
!object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false))
{{- end }}

{{/* The objects that can hold a workload's annotations, in order of precedence: its pod template, its jobTemplate, and itself. */}}
{{- define "graceguard.cel.holders" -}}
[dyn({{ . }}.?spec.?jobTemplate.orValue({{ . }}).?spec.?template.orValue({})), dyn({{ . }}.?spec.?jobTemplate.orValue({})), {{ . }}]
{{- end }}

{{/* Whether `holder` has any key with our prefix, a misspelt one too. */}}
{{- define "graceguard.cel.prefixed" -}}
[dyn(holder.?metadata.?annotations.orValue({}))].exists(found,
  type(found) == map && found.exists(key, key.startsWith('graceguard.io/')))
{{- end }}

{{/* Whether the holders in `now` are annotated and enforced. An invalid mode is passed over, and the next source decides. */}}
{{- define "graceguard.cel.enforced" -}}
['mode', {{ include "graceguard.cel.settings" . }}].exists(key,
  now.exists(holder, holder.?metadata.?annotations[?('graceguard.io/' + key)].hasValue()))
{{- if ne . "strict" }}
&& (now.map(holder, holder.?metadata.?annotations[?'graceguard.io/mode'].orValue(''))
  .map(mode, type(mode) == string, mode.trim().lowerAscii())
  .filter(mode, mode in [{{ include "graceguard.cel.lenientModes" . }}, 'enforce']) + ['{{ . }}'])[0] == 'enforce'
{{- end }}
{{- end }}

{{/* The named preStop hooks of a template. */}}
{{- define "graceguard.cel.hooks" -}}
['containers', 'initContainers'].map(field, dyn({{ . }}.?spec[?field].orValue([]))).filter(found, type(found) == list)
  .map(found, found.map(c, c.?lifecycle.?preStop.hasValue(), [c.?name, c.?lifecycle.?preStop]))
{{- end }}

{{/* Whether an update from `was` to `now` changes a setting, the grace period or a hook, or sets a mode that is not lenient. */}}
{{- define "graceguard.cel.changed" -}}
[0, 1, 2].exists(i,
  [{{ include "graceguard.cel.settings" . }}].exists(key,
    now[i].?metadata.?annotations[?('graceguard.io/' + key)] != was[i].?metadata.?annotations[?('graceguard.io/' + key)])
  || [now[i].?metadata.?annotations[?'graceguard.io/mode'].orValue('')].exists(mode,
    mode != was[i].?metadata.?annotations[?'graceguard.io/mode'].orValue('')
    && !(type(mode) == string && mode.trim().lowerAscii() in [{{ include "graceguard.cel.lenientModes" . }}])))
|| now[0].?spec.?terminationGracePeriodSeconds.orValue(30) != was[0].?spec.?terminationGracePeriodSeconds.orValue(30)
|| {{ include "graceguard.cel.hooks" "now[0]" }}
!= {{ include "graceguard.cel.hooks" "was[0]" }}
{{- end }}

{{- define "graceguard.cel.workloads.refused" -}}
{{ include "graceguard.cel.notOwned" . }}
&& [{{ include "graceguard.cel.holders" "object" }}].exists(now,
  {{- include "graceguard.cel.enforced" . | nindent 2 }}
  && (request.operation == 'CREATE'
    || [{{ include "graceguard.cel.holders" "oldObject" }}].exists(was,
      {{- include "graceguard.cel.changed" . | nindent 6 }})))
{{- end }}

{{/* The old object counts too: the webhook warns of the last annotation's removal. */}}
{{- define "graceguard.cel.workloads.annotated" -}}
[object, oldObject].exists(version, version != null
  && {{ include "graceguard.cel.holders" "version" }}.exists(holder,
    {{- include "graceguard.cel.prefixed" . | nindent 4 }}))
{{- end }}

{{- define "graceguard.cel.pods.refused" -}}
[[object]].exists(now,
  {{- include "graceguard.cel.enforced" . | nindent 2 }})
{{- end }}

{{- define "graceguard.cel.pods.annotated" -}}
[object].exists(holder,
  {{- include "graceguard.cel.prefixed" . | nindent 2 }})
{{- end }}

{{/* One validating entry's condition. For a controller's pod it ends at the first term. */}}
{{- define "graceguard.cel.condition" -}}
{{- if and (eq .objects "pods") (eq .mode "strict") }}
  {{- include "graceguard.cel.notMirror" . }}
{{- else }}
  {{- $terms := list }}
  {{- if eq .objects "pods" }}
    {{- $terms = list (include "graceguard.cel.notOwned" .) (include "graceguard.cel.notMirror" .) }}
  {{- end }}
  {{- $refused := include (printf "graceguard.cel.%s.refused" .objects) .mode }}
  {{- if .closed }}
    {{- $terms = append $terms $refused }}
  {{- else }}
    {{- if eq .namespaces "unlabelled" }}
      {{- $terms = append $terms (include (printf "graceguard.cel.%s.annotated" .objects) .) }}
    {{- end }}
    {{- $terms = append $terms (printf "!(\n%s)" (indent 2 $refused)) }}
  {{- end }}
  {{- join "\n&& " $terms }}
{{- end }}
{{- end }}
