// Package models lets the agent steps of a Go program call models. It is apart from
// package baton so that only the programs that import it link the vendors' SDKs.
package models

import (
	"maps"
	"slices"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/action/agent"
	"github.com/baton/baton/internal/action/agent/anthropic"
	"github.com/baton/baton/internal/action/agent/openai"
)

// All returns the clients for [baton.Config.Models]: Anthropic's Messages API, and
// OpenAI's Responses and Chat Completions, which most other providers also speak.
func All() baton.Models {
	return clients{agent.Messages: anthropic.Connect, agent.Responses: openai.ConnectResponses, agent.Chat: openai.ConnectChat}
}

type clients map[agent.API]agent.Connector

func (c clients) APIs() (names []string) {
	for _, api := range slices.Sorted(maps.Keys(c)) {
		names = append(names, string(api))
	}
	return names
}

// Connectors is what the engine looks for.
func (c clients) Connectors() map[agent.API]agent.Connector { return c }
