package directive

import (
	"regexp"
	"strings"
	"sync"
)

const (
	failWords = `fail|failed|failure|unsafe|reject|rejected|no[ -]?go|deny|denied|not (?:safe|ok|approved)`
	passWords = `pass|passed|safe|approve|approved|approves|accept|accepted|ok|yes`
	// goWord admits "go" only where it is a verdict, and not in "let me go through it".
	goWord   = `(?-i:GO)|(?:a|good to|ready to) go|go ahead|^\W*go\W*$`
	negation = `(?:\b(?:not|never|cannot|unable|no|refuse|decline|[a-z]+n't|cant|wont|dont|doesnt|isnt))`
	// filler may stand between a negation and the word that it negates.
	filler = `(?:\s+(?:a|an|be|been|to|yet|quite|longer|able|ready|going|[a-z]+ly))*\s+`
)

var (
	failWord    = lazy(`(?i)\b(?:` + failWords + `)\b`)
	passWord    = lazy(`(?i)\b(?:` + passWords + `)\b|(?:^|\b)(?:` + goWord + `)(?:\b|$)`)
	negatedPass = lazy(`(?i)` + negation + filler + `(?:` + passWords + `|good to go|a go|ready to go)\b`)
	// hedge, in the clause of a pass word, makes that a denial, a condition or a question.
	hedge = lazy(`(?i)` + negation + `\b|\b(?:none|nothing|neither|nor|hardly|far from|almost|nearly|if|unless|until|once|before|whether|would|could|might|must|needs?)\b|\?`)
	// allClear is a negation that speaks for a pass.
	allClear = lazy(`(?i)\bno (?:\w+ )?(?:issues|problems|errors|concerns|changes)(?: needed)?\b`)
	// doubt, anywhere, speaks against a pass without being one of the words for a failure.
	doubt = lazy(`(?im)\b(?:fails|failing|rejects|rejecting|unacceptable|(?:not|[a-z]+n't) (?:acceptable|ready|meet|met))\b|[:?] *(?:no|false)\W*$|^no[.,!]|~~`)
	// idiom is a pass word that gives no verdict.
	idiom = lazy(`(?i)\b(?:first|second|another|next|quick|editing|final) pass\b|^ok\W+(?:let|so|here|i'll|i will|now)\b`)
	// clause does not end at a comma, since "not, in my view, safe" is one thought.
	clause         = lazy(`[^.!?;:\n–—]+\??`)
	plainly        = strings.NewReplacer("’", "'", "*", "", "`", "", "\u00a0", " ")
	underscores    = lazy(`\b_+|_+\b`)
	leadingKeyword = lazy(opening + `(?i:` + failWords + `|` + passWords + `|go)` + pause)
)

// lazy spares every command the time that these take to compile.
func lazy(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// byKeywords finds a verdict in free text. A word for failure wins, and is the only
// kind that counts in what may be quoted from the material.
func byKeywords(own, quoted string) Verdict {
	own = strings.TrimSpace(underscores().ReplaceAllString(plainly.Replace(own), ""))
	if failWord().MatchString(own) || failWord().MatchString(quoted) || negatedPass().MatchString(own) {
		return Fail
	}
	if doubt().MatchString(own) {
		return Unclear
	}
	v := Unclear
	for _, text := range clause().FindAllString(idiom().ReplaceAllString(own, ""), -1) {
		switch {
		case !passWord().MatchString(text) || strings.HasPrefix(strings.TrimSpace(text), ">"):
		case hedge().MatchString(allClear().ReplaceAllString(text, "")):
			return Unclear
		default:
			v = Pass
		}
	}
	return v
}

// withoutKeyword drops a verdict from the start of a reason.
func withoutKeyword(reason string) string {
	return strings.TrimSpace(reason[len(leadingKeyword().FindString(reason)):])
}
