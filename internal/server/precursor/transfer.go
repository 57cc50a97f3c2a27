package precursor

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/baton/baton/internal/catalog"
	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/format/pipeline"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/server/rest"
	"github.com/baton/baton/internal/store"
)

const yamlType = "application/yaml"

// A Transfer holds a file.
type Transfer struct {
	Content     string               `json:"content" minLength:"1" maxLength:"2000000" doc:"The YAML."`
	Resolutions []catalog.Resolution `json:"resolutions,omitempty" nullable:"true" doc:"For an import: what to do about each conflict."`
}

type export struct {
	Type        string `header:"Content-Type"`
	Disposition string `header:"Content-Disposition"`
	Body        []byte
}

func (h *handlers) registerTransfer(api rest.API) {
	rest.Answer(api, op("POST /api/transfer/preview", "preview", "Say what importing a file would meet"), h.preview)
	rest.Answer(api, op("POST /api/transfer/import", "import", "Import a file"), h.importFile)

	asYAML := func(op rest.Op) rest.Op {
		op.Adjust = func(declared *huma.Operation) {
			declared.Responses = map[string]*huma.Response{
				"200": {Description: "The file", Content: map[string]*huma.MediaType{yamlType: {}}}, "default": rest.Failure(api),
			}
		}
		return op
	}
	rest.Handle(api, asYAML(op("GET /api/transfer/workflows/{id}", "export-workflow", "Export a workflow with its agents")),
		func(_ context.Context, in *ByID) (*export, error) {
			return exportOf(store.Edit(h.store, func(d *store.Docs) (*pipeline.Document, error) { return catalog.ExportWorkflow(d, in.ID) }))
		})
	rest.Handle(api, asYAML(op("GET /api/transfer/agents/{ref}", "export-agent", "Export an agent")),
		func(_ context.Context, in *ByRef) (*export, error) {
			return exportOf(store.Edit(h.store, func(d *store.Docs) (*pipeline.Document, error) {
				a, err := catalog.FindAgent(d, in.Ref)
				if err != nil {
					return nil, err
				}
				return catalog.ExportAgent(d, a.ID)
			}))
		})
}

var notInSlug = regexp.MustCompile(`[^a-z0-9]+`)

func exportOf(doc *pipeline.Document, err error) (*export, error) {
	if err != nil {
		return nil, err
	}
	var kind, name string
	if doc.Workflow != nil {
		kind, name = "workflow", doc.Workflow.Name
	} else {
		kind, name = "agent", doc.Agents[0].Title
	}
	slug := cmp.Or(strings.Trim(notInSlug.ReplaceAllString(strings.ToLower(name), "-"), "-"), kind)
	return &export{yamlType, fmt.Sprintf(`attachment; filename="%s.%s.yaml"`, slug, kind), pipeline.Write(doc, time.Now())}, nil
}

// read gives a file's mistakes as one refusal, or its repairs as warnings.
func read(content string) (*pipeline.Document, []catalog.Warning, error) {
	var problems diag.List
	doc := pipeline.Parse("content", []byte(content), program.DefaultLimits(), &problems)
	var mistakes []string
	var warnings []catalog.Warning
	for _, d := range problems.Sorted() {
		text := strings.TrimSuffix(fmt.Sprintf("line %d, column %d: %s (%s)", d.Line, d.Column, d.Message, d.Hint), " ()")
		if d.Severity == diag.Error {
			mistakes = append(mistakes, text)
		} else {
			warnings = append(warnings, catalog.Warning{Code: "repaired", Message: text})
		}
	}
	if doc == nil {
		return nil, nil, rest.Refuse(http.StatusBadRequest, "%s", strings.Join(mistakes, "\n"))
	}
	return doc, warnings, nil
}

func (h *handlers) preview(ctx context.Context, in *struct{ Body Transfer }) (*catalog.TransferPreview, error) {
	doc, warnings, err := read(in.Body.Content)
	if err != nil {
		return nil, err
	}
	preview, err := h.desk.Preview(ctx, doc)
	if err == nil {
		preview.Warnings = append(preview.Warnings, warnings...)
	}
	return preview, err
}

func (h *handlers) importFile(ctx context.Context, in *struct{ Body Transfer }) (*catalog.TransferResult, error) {
	doc, warnings, err := read(in.Body.Content)
	if err != nil {
		return nil, err
	}
	result, err := h.desk.Import(ctx, doc, in.Body.Resolutions)
	if err != nil {
		return nil, err
	}
	if result.Warnings = append(result.Warnings, warnings...); result.WorkflowID != nil {
		h.desk.Edited(ctx, *result.WorkflowID)
	}
	return result, nil
}
