package hook

import (
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"graceguard.io/graceguard/internal/spec/shell"
)

// mountedFile is one key of a ConfigMap, as a container sees it.
type mountedFile struct {
	text       string
	executable bool
}

// mounted finds the ConfigMap key behind a path.
func (e *evaluator) mounted(file string) (mountedFile, bool) {
	if len(e.timer.configMaps) == 0 || e.timer.pod == nil || isHidden(file) {
		return mountedFile{}, false
	}
	if !path.IsAbs(file) && !e.changedFolder {
		file = path.Join(e.container.WorkingDir, file)
	}
	file = path.Clean(file)
	// The deepest mount hides those above it.
	var mount corev1.VolumeMount
	var at, inside string
	for _, candidate := range e.container.VolumeMounts {
		folder := path.Join("/", candidate.MountPath)
		if rest, below := strings.CutPrefix(file+"/", strings.TrimSuffix(folder, "/")+"/"); below && len(folder) > len(at) {
			mount, at, inside = candidate, folder, path.Join(candidate.SubPath, rest)
		}
	}
	volume := slices.IndexFunc(e.timer.pod.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })
	if at == "" || volume < 0 || mount.SubPathExpr != "" {
		return mountedFile{}, false
	}
	found, ok := e.timer.fileIn(&e.timer.pod.Volumes[volume], inside)
	e.hasEffect = e.hasEffect || ok // the ConfigMap may change, so no sleep may take the place of its script
	return found, ok
}

func (t *Timer) fileIn(volume *corev1.Volume, name string) (file mountedFile, found bool) {
	look := func(configMap string, items []corev1.KeyToPath, defaultMode *int32) {
		item := corev1.KeyToPath{Key: name}
		if len(items) > 0 {
			at := slices.IndexFunc(items, func(item corev1.KeyToPath) bool { return path.Clean(item.Path) == name })
			if at < 0 {
				return
			}
			item = items[at]
		}
		if text, ok := t.configMaps[configMap][item.Key]; ok {
			mode := ptr.Deref(item.Mode, ptr.Deref(defaultMode, corev1.ConfigMapVolumeSourceDefaultMode))
			file, found = mountedFile{text: text, executable: mode&0o111 != 0}, true
		}
	}
	if source := volume.ConfigMap; source != nil {
		look(source.Name, source.Items, source.DefaultMode)
	}
	if volume.Projected != nil {
		for _, source := range volume.Projected.Sources {
			if source.ConfigMap != nil {
				look(source.ConfigMap.Name, source.ConfigMap.Items, volume.Projected.DefaultMode)
			}
		}
	}
	return file, found
}

// execute follows a mounted file that is run as a program, with the interpreter that its first line names.
func (e *evaluator) execute(s state, file mountedFile, argv []string) outcome {
	line, _, _ := strings.Cut(file.text, "\n")
	line, hasInterpreter := strings.CutPrefix(line, "#!")
	interpreter := strings.Fields(line)
	if len(interpreter) > 1 && programName(interpreter[0]) == "env" {
		interpreter = interpreter[1:]
	}
	switch {
	case !file.executable:
		return e.broken(s, "its script is mounted from a ConfigMap without the right to execute it; set the volume's defaultMode to 0755, or run it with sh")
	case !hasInterpreter && e.depth == 0:
		return e.broken(s, "its script has no #! line, so only a shell can start it; begin it with #!/bin/sh")
	case !hasInterpreter:
		interpreter = []string{"sh"}
	case strings.HasSuffix(line, "\r"):
		return e.broken(s, returnDefect)
	case len(interpreter) == 0 || !shell.Is(interpreter[0]):
		return e.opaque(s)
	}
	return e.shell(s, slices.Concat(interpreter, argv))
}
