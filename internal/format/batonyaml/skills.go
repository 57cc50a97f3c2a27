package batonyaml

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baton/baton/internal/action/agent"
	"github.com/baton/baton/internal/format/yamldoc"
)

const skillFile = "SKILL.md"

// readSkills takes a list of folders, each of them a skill or holding skills.
func (u *unit) readSkills(n *yamldoc.Node) {
	u.skills = map[string]agent.Skill{}
	for _, at := range oneOrMore(n) {
		folder, ok := u.read(at, "a folder of skills")
		if !ok {
			continue
		}
		if rest, inHome := strings.CutPrefix(folder, "~/"); inHome {
			folder = filepath.Join(u.files.Home, rest)
		}
		folder = beside(filepath.Dir(at.Pos.File.Name), folder)
		own, _ := u.files.Glob(folder, skillFile) // the patterns are valid
		inner, _ := u.files.Glob(folder, "*/"+skillFile)
		if len(own)+len(inner) == 0 {
			u.problems.Errorf(at.Pos, "import", "there is no %s in %s, or in a folder in it", skillFile, at.Text)
		}
		for _, name := range slices.Concat(own, inner) {
			u.readSkill(name)
		}
	}
}

func (u *unit) readSkill(file string) {
	head, body := u.files.FrontMatter(file, &u.problems) // its other keys are for other programs
	if !u.expect(head, yamldoc.Map, "a skill's front matter") {
		return
	}
	skill := agent.Skill{Name: filepath.Base(filepath.Dir(u.files.Abs(file))), Body: body}
	if name := head.Get("name"); u.isText(name, "name") {
		skill.Name = cmp.Or(name.Text, skill.Name)
	}
	if description := u.require(head, "description", "a skill"); u.isText(description, "description") {
		if skill.Description = strings.Join(strings.Fields(description.Text), " "); skill.Description == "" {
			u.problems.Errorf(description.Pos, "value", "description is empty").WithHint("say when an agent should use the skill")
		}
	}
	if other, taken := u.skills[skill.Name]; taken && other != skill {
		u.problems.Errorf(startOf(head), "duplicate", "another skill is named %q too", skill.Name)
	}
	u.skills[skill.Name] = skill
}
