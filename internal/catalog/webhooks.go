package catalog

import (
	"crypto/rand"
	"encoding/base64"

	"github.com/baton/baton/internal/store"
)

// MintWebhook gives a workflow a new token, in place of any that it had.
func MintWebhook(d *store.Docs, id int64) (*Workflow, error) {
	var token [24]byte
	rand.Read(token[:])
	return changeWorkflow(d, id, func(w *Workflow) { w.WebhookToken = base64.RawURLEncoding.EncodeToString(token[:]) })
}

// RevokeWebhook takes a workflow's token away.
func RevokeWebhook(d *store.Docs, id int64) (*Workflow, error) {
	return changeWorkflow(d, id, func(w *Workflow) { w.WebhookToken = "" })
}

// ByWebhook returns the workflow with that token, or refuses as [Missing]. The
// search is by keyed hash, so the time that it takes tells nothing about a token.
func ByWebhook(d *store.Docs, token string) (*Workflow, error) {
	w, err := workflows.Named(d, token)
	if w == nil && err == nil {
		return nil, refuse(Missing, "", "Webhook not found")
	}
	return w, err
}
