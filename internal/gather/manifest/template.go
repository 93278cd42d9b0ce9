package manifest

import "regexp"

const (
	templateMessage = "this is an unrendered template; render it first, as in: helm template CHART | graceguard check -"
	// maxActionTries bounds the search in a document that embeds templates of its own, such as a ConfigMap.
	maxActionTries = 50
)

// bareAction matches the {{ of a Go template action that stands where YAML expects a key or a value.
var bareAction = regexp.MustCompile(`(?m)(?:^[ \t]*|[:\-,\[] +)\{\{`)

func templateFault(offset int) *fault {
	return &fault{offset: offset, message: templateMessage, template: true}
}

// findTemplateAction returns the offset of the {{ }} action that keeps a document from parsing. Braces inside a string or a
// comment do not count. An action is the culprit if the text before its braces parses, and the text with them does not.
func findTemplateAction(text []byte) (int, bool) {
	text = text[:min(len(text), largeBytes)]
	for _, match := range bareAction.FindAllIndex(text, maxActionTries) {
		braces := match[1] - len("{{")
		if syntaxError(text[:braces]) == nil && syntaxError(text[:match[1]]) != nil {
			return braces, true
		}
	}
	return 0, false
}
