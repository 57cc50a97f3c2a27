package cli

import (
	"strings"
	"testing"
)

// The exporter has a default address, so it must not be made unless another is named.
func TestWantsTraces(t *testing.T) {
	const endpoint = "OTEL_EXPORTER_OTLP_ENDPOINT=http://collector.test "
	for _, c := range []struct {
		variables     string
		wants, refuse bool
	}{
		{variables: ""},
		{variables: "OTEL_TRACES_EXPORTER=otlp OTEL_SERVICE_NAME=ops"},
		{variables: endpoint, wants: true},
		{variables: "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=https://collector.test/v1/traces", wants: true},
		{variables: endpoint + "OTEL_SDK_DISABLED=TRUE"},
		{variables: endpoint + "OTEL_TRACES_EXPORTER=none"},
		{variables: endpoint + "OTEL_EXPORTER_OTLP_PROTOCOL=grpc OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=http/protobuf", wants: true},
		{variables: endpoint + "OTEL_EXPORTER_OTLP_PROTOCOL=grpc", refuse: true},
		{variables: endpoint + "OTEL_TRACES_SAMPLER=traceidratio", refuse: true},
		{variables: "OTEL_EXPORTER_OTLP_ENDPOINT=collector.test:4318", refuse: true},
	} {
		env := map[string]string{}
		for variable := range strings.FieldsSeq(c.variables) {
			name, text, _ := strings.Cut(variable, "=")
			env[name] = text
		}
		if wants, err := wantsTraces(env); wants != c.wants || (err != nil) != c.refuse {
			t.Errorf("%+v: got %v, %v", c, wants, err)
		}
	}
}
