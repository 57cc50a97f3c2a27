package tools

import (
	"strconv"
	"time"

	"github.com/baton/baton/internal/format/workflowmd/manifest"
	"github.com/baton/baton/internal/format/yamldoc"
)

// These take values from nodes that a rule has checked. An absent node gives zero.

func textOf(n *node) string {
	if n == nil {
		return ""
	}
	return n.Text
}

func nameOf(n *node) manifest.Name {
	if !n.Is(yamldoc.Scalar) {
		return manifest.Name{}
	}
	return manifest.Name{Text: n.Text, Pos: n.Pos}
}

func itemsOf(n *node) []*node {
	if n == nil {
		return nil
	}
	return n.Items
}

func fieldsOf(n *node) []yamldoc.Field {
	if n == nil {
		return nil
	}
	return n.Fields
}

func textsOf(n *node) (texts []string) {
	for _, item := range itemsOf(n) {
		texts = append(texts, item.Text)
	}
	return texts
}

func intOf(n *node) int {
	i, _ := strconv.Atoi(textOf(n))
	return i
}

func millisecondsOf(n *node) time.Duration { return time.Duration(intOf(n)) * time.Millisecond }

func retryOf(n *node) *manifest.Retry {
	if n == nil {
		return nil
	}
	return &manifest.Retry{
		Attempts: intOf(n.Get("max_attempts")), Initial: millisecondsOf(n.Get("initial_ms")), Exponential: textOf(n.Get("backoff")) == "exponential",
	}
}
