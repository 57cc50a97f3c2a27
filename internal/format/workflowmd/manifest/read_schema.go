package manifest

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/baton/baton/internal/format/yamldoc"
	"github.com/baton/baton/internal/schema"
)

var (
	findingPattern = regexp.MustCompile(`^at '(/[^']*)'`)
	pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

	schemaKeywords = strings.Fields(`type properties required additionalProperties items prefixItems enum const default
		title description examples deprecated readOnly writeOnly format pattern minLength maxLength minimum maximum
		exclusiveMinimum exclusiveMaximum multipleOf minItems maxItems uniqueItems contains minContains maxContains
		minProperties maxProperties patternProperties propertyNames dependentRequired dependentSchemas dependencies
		allOf anyOf oneOf not if then else unevaluatedItems unevaluatedProperties additionalItems definitions
		contentEncoding contentMediaType contentSchema`)
)

func readInputs(s section) *schema.Schema {
	n := s.Get("inputs")
	if isShortForm(n) {
		s.extension(s.KeyPos("inputs"), "the short form of inputs")
		n = longForm(n)
	}
	return s.schema(n, "inputs")
}

func isShortForm(n *yamldoc.Node) bool {
	return n.Is(yamldoc.Map) && len(n.Fields) > 0 && n.Get("properties") == nil &&
		!slices.ContainsFunc(n.Fields, func(field yamldoc.Field) bool { return !field.Value.Is(yamldoc.Map) })
}

// longForm rewrites the tree and not the data, so that a mistake keeps its position.
func longForm(short *yamldoc.Node) *yamldoc.Node {
	text := func(s string) *yamldoc.Node { return &yamldoc.Node{Kind: yamldoc.Scalar, Pos: short.Pos, Text: s} }
	properties, required := short.WithFields(nil), &yamldoc.Node{Kind: yamldoc.List, Pos: short.Pos}
	for _, input := range short.Fields {
		property := input.Value.WithFields(nil)
		for _, field := range input.Value.Fields {
			literal, _ := field.Value.Literal()
			if mandatory, isFlag := literal.(bool); field.Key.Text != "required" || !isFlag {
				property.Fields = append(property.Fields, field)
			} else if mandatory && input.Value.Get("default") == nil {
				required.Items = append(required.Items, text(input.Key.Text))
			}
		}
		properties.Fields = append(properties.Fields, yamldoc.Field{Key: input.Key, Value: property})
	}
	return short.WithFields([]yamldoc.Field{
		{Key: text("type"), Value: text("object")}, {Key: text("properties"), Value: properties}, {Key: text("required"), Value: required},
	})
}

func (s section) schema(n *yamldoc.Node, what string) *schema.Schema {
	if !s.Expect(n, yamldoc.Map, what) {
		return nil
	}
	// A schema ignores the words that it does not know, and so admits more than was meant.
	for _, field := range n.Fields {
		if key := field.Key.Text; !slices.Contains(schemaKeywords, key) && !strings.HasPrefix(key, "$") && !strings.HasPrefix(key, "x-") {
			s.Problems.Warnf(field.Key.Pos, "unused", "%q is no keyword of JSON Schema, so it has no effect", key).
				WithHint("if it names a field, put it under properties")
		}
	}
	document, _ := n.Data().(map[string]any)
	compiled, err := schema.New(document)
	if err != nil {
		s.reportSchema(n, what, err)
	}
	return compiled
}

// reportSchema makes one report for each place that the findings name.
func (s section) reportSchema(root *yamldoc.Node, what string, err error) {
	var places []*yamldoc.Node
	findings := map[*yamldoc.Node][]string{}
	for finding := range strings.SplitSeq(err.Error(), "; ") {
		place := root
		if match := findingPattern.FindStringSubmatch(finding); match != nil {
			place, finding = follow(root, match[1]), strings.TrimPrefix(finding, match[0]+": ")
		}
		if findings[place] == nil {
			places = append(places, place)
		}
		findings[place] = append(findings[place], finding)
	}
	for _, place := range places {
		s.Problems.Errorf(place.Pos, "schema", "%s is not a valid JSON Schema: %s", what, strings.Join(findings[place], "; "))
	}
}

// follow goes as far along a JSON pointer as it can.
func follow(n *yamldoc.Node, pointer string) *yamldoc.Node {
	for token := range strings.SplitSeq(pointer[1:], "/") {
		if i, err := strconv.Atoi(token); err == nil && 0 <= i && i < len(n.Items) {
			n = n.Items[i]
		} else if inner := n.Get(pointerEscapes.Replace(token)); inner != nil {
			n = inner
		} else {
			break
		}
	}
	return n
}
