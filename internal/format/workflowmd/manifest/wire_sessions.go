package manifest

// A sessionUse is a step that takes turns in the session of an agent step.
type sessionUse struct {
	by, agent *vertex
	mention
}

// bindSessions follows each sessionRef and reprompt to the step that opens the session.
func (c *wiring) bindSessions() {
	var uses []sessionUse
	continues := map[*vertex]*vertex{}
	for _, v := range c.vertices {
		use := sessionUse{by: v}
		switch {
		case v.Session != nil && v.Session.Ref.Text != "":
			use.mention = mention{"sessionRef", v.Session.Ref}
			use.agent = c.earlierAgent(v, use.mention)
			continues[v] = use.agent
		case v.Check != nil && v.Check.Reprompt.Text != "":
			use.mention = mention{"on_fail.reprompt", v.Check.Reprompt}
			if use.agent = c.earlierAgent(v, use.mention); use.agent != nil {
				v.Check.Agent = use.agent.Step
			}
		}
		if use.agent != nil {
			uses = append(uses, use)
		}
	}
	for _, v := range c.vertices {
		if v.Session != nil {
			c.findOpener(v, continues)
		}
	}
	c.checkSharing(uses)
}

func (c *wiring) earlierAgent(v *vertex, m mention) *vertex {
	agent := c.lookUp(v, m.field, m.Name)
	if agent == nil {
		return nil
	}
	reason := unseen(v, agent, atFirstStart)
	if agent.Session == nil {
		reason = "is no agent step"
	} else if agent == v {
		reason = "is this step itself"
	}
	if reason != "" {
		c.errorf(v, m.field, m.Pos, "session", "there is no session to continue, since %q %s", m.Text, reason)
		return nil
	}
	return agent
}

// findOpener uses up the links that it follows, so each chain is walked once, and a
// ring shows as a step that is entered again before it has an answer.
func (c *wiring) findOpener(v *vertex, continues map[*vertex]*vertex) *Step {
	earlier := continues[v]
	if earlier == nil && v.Session.Opener == nil {
		v.Session.Opener = v.Step
	} else if earlier != nil {
		delete(continues, v)
		if v.Session.Opener = c.findOpener(earlier, continues); v.Session.Opener == v.Step {
			c.errorf(v, "sessionRef", v.Session.Ref.Pos, "session", "it leads back to this step, so nothing opens the session").
				WithHint("give one of these steps an adapter")
		}
	}
	return v.Session.Opener
}

// checkSharing refuses turns of one session that could be taken at once. The step that
// opens it needs no check, as no other branch or item can see that.
func (c *wiring) checkSharing(uses []sessionUse) {
	type fanOut struct{ step, opener *vertex }
	type taker struct {
		branch *graph
		by     *vertex
	}
	taken := map[fanOut]taker{}
	for _, use := range uses {
		opener := c.byID[use.agent.Session.Opener.ID.Text]
		for v := use.by; v.owner() != nil && !v.OnlyUndoes; v = v.owner() {
			key := fanOut{v.owner(), opener}
			if first, seen := taken[key]; !seen {
				taken[key] = taker{v.in, use.by}
			} else if first.branch != v.in {
				c.errorf(use.by, use.field, use.Pos, "session", "%q uses the session of %q at the same time, in another branch of %q", first.by.ID.Text, opener.ID.Text, key.step.ID.Text).
					WithHint("run the two in turn, or open a session for each")
				break
			}
			if key.step.Kind == Map && key.step.Parallelism != 1 && !opener.inside(key.step) {
				c.errorf(use.by, use.field, use.Pos, "session", "the items of %q would use the session of %q at the same time", key.step.ID.Text, opener.ID.Text).
					WithHint("open a session for each item, or set parallelism to 1")
				break
			}
		}
	}
}
