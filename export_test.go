package baton

// TextOf returns the text that a workflow's runs pin.
func TextOf(w *Workflow) string { return string(w.document.text) }

// Tracked counts the runs that an engine holds anything of.
func Tracked(e *Engine) int {
	e.runs.mu.Lock()
	defer e.runs.mu.Unlock()
	return len(e.runs.runs)
}
