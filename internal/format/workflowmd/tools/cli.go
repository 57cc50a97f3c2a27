package tools

import (
	"cmp"
	"slices"

	"github.com/baton/baton/internal/action/driver"
)

var (
	sandboxRule = object(keys{"env": object(keys{"pass": listOf(secretName), "set": mapOf(variableName, word)}), "*": anything})
	programRule = matching("a program, without placeholders", `^([^$]|\$[^{])+$`)

	cliReader = kindReader{
		settings: keys{
			"bin": programRule, "bin_args": listOf(word), "sandbox": sandboxRule, "default_format": extension(word),
			"output": object(keys{
				"default_format": word, "json_flag": word, "json_flag_args": listOf(word), "stream": word, "error_stream": word,
				"exit_codes": mapOf(matching("an exit status", `^(0|[1-9]\d{0,2})$`), word),
			}),
		},
		perTool:  keys{"argv": listOf(word), "output_format": extension(word)},
		required: []string{"bin"},
		read:     (*builder).cli,
	}
)

func (b *builder) cli() {
	output, bin := b.head.Get("output"), textOf(b.head.Get("bin"))
	args := slices.Concat(itemsOf(b.head.Get("bin_args")), itemsOf(b.own("argv")))
	format := textOf(b.own("output_format"))
	if flag := output.Get("json_flag"); flag != nil && (format == "" || format == "json") {
		args, format = append(append(args, flag), itemsOf(output.Get("json_flag_args"))...), "json"
	}
	format = cmp.Or(format, textOf(output.Get("default_format")), textOf(b.head.Get("default_format")), "text")
	cli := &driver.CLI{
		Program: driver.Program{Name: bin, Folder: b.folder}, Args: b.arguments(bin, args),
		Env:    b.templates(b.head.Get("sandbox").Get("env").Get("set")),
		Stream: cmp.Or(textOf(output.Get("stream")), "stdout"), JSON: format == "json", ExitCodes: map[string]string{},
	}
	for _, f := range fieldsOf(output.Get("exit_codes")) {
		cli.ExitCodes[f.Key.Text] = f.Value.Text
	}
	if format != "text" && format != "json" {
		b.ruleOut("has the output format %s, and Baton reads only text and json", format)
	}
	if cli.Stream != "stdout" && cli.Stream != "stderr" {
		b.ruleOut("has the output stream %s, and Baton reads only stdout or stderr", cli.Stream)
	}
	b.warnOfEgress()
	b.driver.CLI = cli
}

// warnOfEgress is for a driver that runs a program.
func (b *builder) warnOfEgress() {
	if egress := b.head.Get("network").Get("egress"); len(itemsOf(egress)) > 0 {
		b.problems.Warnf(egress.Pos, "unsupported", "Baton cannot hold a program to network.egress, so this one can reach any host")
	}
}
