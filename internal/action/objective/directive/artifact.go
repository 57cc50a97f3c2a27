package directive

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const longestTitle = 200

// liftArtifacts returns the artifacts of a message, and marks their bodies.
func liftArtifacts(lines []line) []Artifact {
	var artifacts []Artifact
	for i := range lines {
		head := &lines[i]
		if head.kind != artifact {
			continue
		}
		title, text, isOneLine := strings.Cut(head.value, "|")
		body := lines[i : i+1]
		if isOneLine {
			head.text = unfold(text)
		} else {
			body = block(lines[i+1:])
		}
		made := Artifact{Title: shorten(title), Body: join(body)}
		// "Artifact: build.zip", with nothing under it, is only a remark.
		isRemark := !isOneLine && made.Body == "" && !strings.Contains(head.text, "ARTIFACT")
		if isRemark || isOneLine && made.Body != "" {
			head.kind = prose
		}
		if made.Title == "" || made.Body == "" {
			continue
		}
		artifacts = append(artifacts, made)
		for j := range body {
			body[j].lifted = true
		}
	}
	return artifacts
}

// block returns the body that lines start with. A decorated directive does not end
// it, since a list item or a quotation can look like one.
func block(lines []line) []line {
	if end := slices.IndexFunc(lines, func(l line) bool { return l.kind != prose && !l.decorated }); end >= 0 {
		lines = lines[:end]
	}
	for len(lines) > 0 {
		if last := lines[len(lines)-1]; last.kind == prose && !isBlank(last.text) {
			break
		}
		lines = lines[:len(lines)-1]
	}
	return lines
}

func join(lines []line) string {
	texts := make([]string, len(lines))
	for i, l := range lines {
		texts[i] = l.text
	}
	return strings.TrimSpace(strings.Join(texts, "\n"))
}

func shorten(title string) string {
	chars := []rune(strings.TrimSpace(title))
	return strings.TrimSpace(string(chars[:min(len(chars), longestTitle)]))
}

var (
	escapes    = strings.NewReplacer(`\r\n`, "\n", `\n`, "\n", `\r`, "\r", `\t`, "\t")
	itemNumber = regexp.MustCompile(`\s+(\d+)\.\s`)
)

// unfold gives a body that was written on one line its own lines back.
func unfold(body string) string {
	body = strings.TrimSpace(escapes.Replace(body))
	if !strings.HasPrefix(body, "1. ") || strings.Contains(body, "\n") {
		return body
	}
	var items []string
	start := 0
	for _, at := range itemNumber.FindAllStringSubmatchIndex(body, -1) {
		if body[at[2]:at[3]] == strconv.Itoa(len(items)+2) {
			items, start = append(items, body[start:at[0]]), at[2]
		}
	}
	return strings.Join(append(items, body[start:]), "\n")
}
