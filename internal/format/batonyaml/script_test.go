package batonyaml_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/format/batonyaml"
	"github.com/baton/baton/internal/testkit"
	"github.com/baton/baton/internal/value"
)

// In these scripts § stands for a template, and in what they print for its value.
var quotings = []struct{ script, prints string }{
	{`printf '<%s>' §`, `<§>`},
	{`printf '<%s>' a§b§`, `<a§b§>`},
	{`printf '<%s>' "a § b" 'c § d' '§'"§"`, `<a § b><c § d><§§>`},
	{`printf '<%s>' "\$§" '$§' '\§' \\§ "'§'" '"§"'`, `<$§><$§><\§><\§><'§'><"§">`},
	{`v=§; export w=§; printf '<%s>' "$v" "$w"`, `<§><§>`},
	{`printf %s "$(printf '<%s>' § "§" '§')"`, `<§><§><§>`},
	{`for v in § x; do printf '<%s>' "$v"; done`, `<§><x>`},
	{`f() { printf '<%s>' "$#"; }; f § "§"`, `<2>`},
	{`case x§ in x§) printf '<%s>' same;; esac; case 'no value' in §) echo glob;; esac`, `<same>`},
	{`[ x§ = "x§" ] && printf '<%s>' same`, `<same>`},
	{"cat <<END\n<§> '§' \"§\" $(printf '<%s>' §)\nEND\n", "<§> '§' \"§\" <§>\n"},
	{"# it's §\nprintf '<%s>' é§ # §\n", `<é§>`},
	{`printf '<%s>' § | cat`, `<§>`},
}

var unsafeScripts = []string{
	`§`, `"§" a`, `env A=1 §`, `exec §`, `timeout 5 §`, `$(echo §)`,
	`echo {1..§}`, `eval "echo §"`, `command eval §`, `\eval §`, `'eval' §`, `trap "echo §" EXIT`, `. §`,
	`sh -c "echo §"`, `"bash" '-c' "echo §"`, `"$SHELL" -c "echo §"`, `find . -exec sh -c 'echo §' \;`, `python3 -c "print('§')"`,
	`echo § | sh`, `echo § | cat | env bash -s`, "sh <<END\necho §\nEND", `bash <<< §`, `ssh -p 22 host echo §`,
	"echo `echo §`", `echo $'§'`, `echo \§`, `echo "$§"`, `echo \\$§`, "cat <<'END'\n§\nEND",
	`echo $((§))`, `((§))`, `let n=§`, `[[ § -gt 1 ]]`, `a[§]=1`, `echo ${a:§}`, `echo "${a:-§}"`, `declare -i n=§`, `RANDOM=§`,
	`export §`, `read §`, `unset §`, `[ -v § ]`, `[[ -v § ]]`, `printf -v § x`, `printf "a §"`, `echo >&§`,
}

func compileScript(t *testing.T, dir, shell, script string) (*batonyaml.Result, error) {
	t.Helper()
	command := value.JSON([]any{shell, "-c", strings.ReplaceAll(script, "§", "{{.inputs.v}}")})
	write(t, filepath.Join(dir, "main.yaml"), fmt.Sprintf(`{inputs: {v: {}}, steps: [{id: s, command: %s}], outputs: {out: "{{.s.stdout}}"}}`, command))
	return compile(dir, "main.yaml")
}

func TestValuesReachAShellAsData(t *testing.T) {
	awkward := []string{"", " ", "\n", "\t", "'", `"`, `\`, "*", "?", "[a-z]", "~", "-n", "--", "#", ";", "&", "|", "%s", "!", "é", "{a,b}",
		"$HOME", "${HOME}", "{{.run.id}}", "$(touch ran)", "`touch ran`", "; touch ran", "> ran", "a[$(touch ran)]", "\nEND\n"}
	var script, prints string
	for _, q := range quotings {
		script, prints = script+q.script+"\n", prints+q.prints
	}
	for _, shell := range []string{"sh", "bash"} {
		t.Run(shell, func(t *testing.T) {
			dir := t.TempDir()
			result, err := compileScript(t, dir, testkit.Need(t, shell), script)
			if err != nil {
				t.Fatal(err)
			}
			check := func(failer rapid.TB, v string) {
				state, _ := run(t, result, "", map[string]any{"v": v})
				if got, want := value.Get(state.Outputs, "out"), strings.ReplaceAll(prints, "§", v); got != want {
					failer.Fatalf("with %q the script printed\n%q, want\n%q\n%s", v, got, want, state.Error)
				}
				if _, err := os.Stat(filepath.Join(dir, "ran")); err == nil {
					failer.Fatalf("%q ran as code", v)
				}
			}
			for _, v := range awkward {
				check(t, v)
			}
			rapid.Check(t, func(t *rapid.T) {
				check(t, strings.Join(rapid.SliceOfN(rapid.SampledFrom(awkward), 2, 6).Draw(t, "pieces"), ""))
			})
		})
	}
}

func TestPlacesWhereAValueWouldBeCodeAreRefused(t *testing.T) {
	dir := t.TempDir()
	for _, script := range unsafeScripts {
		_, err := compileScript(t, dir, "bash", script)
		if problems, _ := errors.AsType[diag.List](err); len(problems) != 1 || !strings.Contains(problems[0].Message, "cannot stand") {
			t.Errorf("%s: got %v, want one refusal", script, err)
		}
	}
}
