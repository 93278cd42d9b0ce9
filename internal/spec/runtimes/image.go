package runtimes

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

func imageMentions(c *corev1.Container, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(c.Image, word) })
}

// LooksLikeBusyBox says that the image's name shows that its sh is BusyBox, and so not dash.
func LooksLikeBusyBox(c *corev1.Container) bool { return imageMentions(c, "alpine", "busybox") }
