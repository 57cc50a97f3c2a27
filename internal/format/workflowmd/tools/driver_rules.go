package tools

import (
	"maps"

	"github.com/Masterminds/semver/v3"

	"github.com/baton/baton/internal/format/source"
	"github.com/baton/baton/internal/format/yamldoc"
)

var (
	variableName = matching("the name of a variable", `^[A-Za-z_]\w*$`)
	tagsRule     = described(setOf(styled("up to 64 lower-case letters, digits and dashes", `^[a-z0-9][a-z0-9-]{0,63}$`)))
	periodRule   = matching("an ISO 8601 period", `^P\S+$`)
	uriRule      = matching("a URI", `^[A-Za-z][A-Za-z0-9+.-]*:\S*$`)
	probeRule    = object(keys{"method": oneOf("GET", "POST", "HEAD"), "url": uriRule, "expect_status": integer(100, 599)}, "method", "url")
	statusRule   = integer(-unbounded, unbounded)

	// overrideKeys may be on a driver, or on one item of its implements.
	overrideKeys = keys{
		"cost_override":       object(keys{"cost_class": oneOf(costClasses...), "cost_units_per_call": amount, "currency": described(matching("a code such as EUR", `^[A-Z]{3}$`))}),
		"timeout_override_ms": within(integer(1, unbounded), integer(100, unbounded)),
		"retry_override": object(keys{
			"max_attempts": within(integer(1, 20), integer(1, 10)), "backoff": backoffRule, "initial_ms": integer(0, unbounded),
		}, "max_attempts"),
	}

	authRule = object(keys{
		"state": object(keys{"env": listOf(secretName), "paths": described(listOf(text))}),
		"ref":   described(text),
		"login": described(object(keys{
			"cmd": text, "url": uriRule, "interactive": boolean, "requires_callback_url": boolean,
			"completes_when": object(keys{"cmd": text, "exit_code": statusRule, "http": probeRule}),
		})),
		"refresh": described(object(keys{"cmd": text, "url": uriRule, "every": periodRule})),
		"expiry":  described(object(keys{"detect": text})),
	})

	driverKeys = with(overrideKeys, keys{
		"name": prose(80), "id": driverID, "description": prose(2000), "version": versionRule, "kind": kindRule,
		"auth": authRule, "network": object(keys{"egress": listOf(text), "ingress": described(listOf(text))}),
		"requires": object(keys{
			"os": listOf(oneOf("darwin", "linux", "windows")), "arch": listOf(oneOf("x64", "arm64", "x86", "arm")),
			"min_disk_mb": integer(0, unbounded), "min_memory_mb": integer(0, unbounded),
		}),
		"sandbox": sandboxRule, "runner": anything, "entry": anything, "metadata": anyMap, "*": anything,

		"install": described(listOf(anyMap)), "region": described(listOf(text)), "tags": tagsRule, "policy_tags": tagsRule,
		"version_check": described(object(keys{"cmd": text, "parse": text, "range": text, "timeout_ms": integer(100, unbounded)}, "cmd", "parse", "range")),
		"examples":      described(listOf(object(keys{"goal": text, "note": text, "cmd": text, "*": anything}, "goal"))),
		"health_check": described(object(keys{
			"method": oneOf("ping", "exec", "http", "noop"), "cmd": text, "http": probeRule, "expect_exit": statusRule,
			"every": periodRule, "timeout_ms": integer(100, unbounded),
		}, "method")),
	})

	entryKeys = with(overrideKeys, keys{
		"tool": text, "version": rangeRule, "mapping": mapOf(word, mappingRule),
		"schema_narrowing": object(keys{"drop_inputs": listOf(text), "drop_outputs": listOf(text)}),
	})
)

// driverRule returns the rule for a DRIVER.md of one kind.
func driverRule(name string, kind kindReader) rule {
	entry := object(with(entryKeys, keys{"metadata": object(keys{name: object(kind.perTool), "*": anything})}), "tool", "version")
	required := append([]string{"name", "id", "description", "version", "kind", "implements"}, kind.required...)
	return object(with(driverKeys, kind.settings, keys{"implements": listOf(entry)}), required...)
}

func with(sets ...keys) keys {
	all := keys{}
	for _, set := range sets {
		maps.Copy(all, set)
	}
	return all
}

// within is for a value of which the spec allows less than Baton does.
func within(ours, published rule) rule {
	return func(r *reader, n *node, what string) *node {
		if r.strict {
			return published(r, n, what)
		}
		return ours(r, n, what)
	}
}

func rangeRule(r *reader, n *node, what string) *node {
	if text(r, n, what) == nil {
		return nil
	}
	return such("a range such as ^1.0.0", func(n *node) bool {
		_, err := semver.NewConstraint(n.Text)
		return err == nil
	})(r, n, what)
}

func mappingRule(r *reader, n *node, what string) *node {
	if n.Is(yamldoc.Map) {
		return object(keys{"from": text, "transform": text}, "from")(r, n, what)
	}
	return text(r, n, what)
}

func secretName(r *reader, n *node, what string) *node {
	if n.Text == source.TokenVar {
		r.problems.Errorf(n.Pos, "value", "the API's token is never handed to a driver")
		return nil
	}
	return variableName(r, n, what)
}
