package command

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"graceguard.io/graceguard/internal/gather/manifest"
	"graceguard.io/graceguard/internal/text"
)

// tellLeftOut names what was not judged. Parts of one sort share a line, unless they fail the check.
func tellLeftOut(out io.Writer, leftOut []manifest.LeftOut) {
	type group struct{ heading, command string }
	headings := map[manifest.Reason]string{
		manifest.NotManifest: "Not manifests, so left out", manifest.Template: "Unrendered templates, so left out",
		manifest.Patch: "Patches that were not applied, so left out", manifest.NotRendered: "Not rendered, so not judged",
	}
	var groups []group
	names := map[group][]string{}
	var lines []string
	for i, left := range leftOut {
		g, name := group{headings[left.Reason], left.Command}, left.File
		if left.Reason == manifest.NotRendered {
			name = left.Object
		}
		switch {
		case left.Reason == manifest.Spared: // The report itself says so.
		// A tie is noted for each workload that it matters to, and one of those tells enough.
		case left.Reason == manifest.Duplicate && i > 0 && leftOut[i-1].Reason == left.Reason && leftOut[i-1].File == left.File && leftOut[i-1].Object == left.Object:
		case left.Fails:
			lines = append(lines, "Not judged: "+left.String())
		case slices.Contains([]manifest.Reason{manifest.Variable, manifest.Duplicate, manifest.Policy, manifest.Missing}, left.Reason):
			lines = append(lines, "Note: "+left.String())
		case g.heading == "":
			lines = append(lines, "Left out: "+left.String())
		case names[g] == nil:
			groups, names[g] = append(groups, g), []string{name}
		default:
			names[g] = append(names[g], name)
		}
	}
	for _, g := range groups {
		line := g.heading + ": " + strings.Join(slices.Compact(names[g]), ", ")
		if g.heading == headings[manifest.NotManifest] || g.heading == headings[manifest.Template] {
			line = g.heading + ": " + firstNames(slices.Compact(names[g]))
		}
		if g.command != "" {
			line += "; to check them: " + g.command
		}
		fmt.Fprintln(out, text.Line(line))
	}
	for _, line := range lines {
		fmt.Fprintln(out, text.Line(line))
	}
}

func unjudgedError(unjudged []manifest.LeftOut) error {
	var files []string
	for _, left := range unjudged {
		files = append(files, text.Line(left.File))
	}
	return fmt.Errorf("what may have opted in was not judged, in %s; mend or render it, or accept that with --exclude or a baseline", firstNames(slices.Compact(files)))
}

func firstNames(names []string) string {
	const most = 5
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more (-o json lists all)", strings.Join(names[:most], ", "), len(names)-most)
}
