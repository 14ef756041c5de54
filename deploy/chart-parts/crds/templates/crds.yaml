{{- /* Not in crds/, which Helm installs once and never upgrades. Deleting a CRD would delete its objects, and they their resources. */}}
{{- if .Values.crds.enabled }}
{{- $kept := dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Prune=false,Delete=false" }}
{{- $names := list }}
{{- range .Files.Get "files/crds.yaml" | trimPrefix "---\n" | splitList "\n---\n" }}
{{- $crd := fromYaml . }}
{{- $names = append $names $crd.metadata.name }}
{{- if not (has $crd.metadata.name $.Values.crds.skip) }}
---
{{ merge $crd (dict "metadata" (dict "annotations" $kept "labels" (include "hawser.labels" $ | fromYaml))) | toYaml }}
{{- end }}
{{- end }}
{{- range .Values.crds.skip }}
{{- if not (has . $names) }}{{ fail (printf "crds.skip: %q is not one of %s" . (join ", " $names)) }}{{ end }}
{{- end }}
{{- end }}
