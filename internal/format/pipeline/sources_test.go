package pipeline

import (
	"slices"
	"testing"
)

func TestServers(t *testing.T) {
	for list, want := range map[string][]string{"": nil, " , ": nil, " b,a ,, b": {"b", "a"}, "A,a;b c": {"A", "a;b c"}} {
		if got := Servers(list); !slices.Equal(got, want) {
			t.Errorf("Servers(%q) = %q", list, got)
		}
	}
}

func TestSources(t *testing.T) {
	for list, want := range map[string][]int{
		"": nil, "3,1": {1, 3}, " 1 ; 0,,1": {0, 1}, "2": nil, "4,5": {4}, "x,-1,1.0,0 1,03": {3}, "99999999999999999999": nil,
	} {
		if got := sources(list, 2, 5); !slices.Equal(got, want) {
			t.Errorf("sources(%q) = %d", list, got)
		}
	}
}
