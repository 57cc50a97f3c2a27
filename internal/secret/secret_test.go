package secret_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/baton/baton/internal/secret"
	"github.com/baton/baton/internal/testkit"
	"github.com/baton/baton/internal/value"
)

func TestMain(m *testing.M) { testkit.RunSeeded(m) }

func TestNoFormOfASecretIsLeft(t *testing.T) {
	forms := map[string]func(string) string{
		"plain": strings.Clone, "quoted": strconv.Quote, "query": url.QueryEscape, "path": url.PathEscape,
		"JSON":          func(s string) string { return value.JSON(s) },
		"JSON for HTML": func(s string) string { data, _ := json.Marshal(s); return string(data) },
		"base64":        func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) },
		"base64 in URL": func(s string) string { return base64.RawURLEncoding.EncodeToString([]byte(s)) },
	}
	rapid.Check(t, func(t *rapid.T) {
		s := rapid.StringMatching(`[a-z0-9 "\\/+&<?~é\n]{8,30}`).Draw(t, "secret")
		before, after := rapid.StringMatching(`[A-Z]{0,4}`).Draw(t, "before"), rapid.StringMatching(`[A-Z]{0,4}`).Draw(t, "after")
		masker := secret.NewMasker(s)
		for name, form := range forms {
			// All that may stay is the text around it, and base64's shared characters.
			masked := masker.Text(form(before + s + after))
			if left := strings.ReplaceAll(masked, secret.Mask, ""); left == masked || len(left) > len(form(before))+len(form(after))+4 {
				t.Fatalf("%s: %q is left", name, masked)
			}
		}
	})
}

func TestMaskText(t *testing.T) {
	masker := secret.NewMasker("abcdefgh", "efghijkl", "short", "東京の夜", "first line\r\nsecond line")
	for text, want := range map[string]string{
		"a short 東京の夜":      "a short 東京の夜",
		"<abcdefghijkl>":    "<" + secret.Mask + ">",
		"abcdefgh abcdefgh": secret.Mask + " " + secret.Mask,
		"2: second line":    "2: " + secret.Mask,
	} {
		if got := masker.Text(text); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func TestMaskValueLeavesTheOriginal(t *testing.T) {
	const text = `{"12345678":[1,12345678,{"a":"x12345678"}],"b":true}`
	v, _ := value.Parse(text)
	masked, found := secret.NewMasker("12345678").Value(v)
	if got, want := value.JSON(masked), `{"b":true,"«redacted»":[1,"«redacted»",{"a":"x«redacted»"}]}`; !found || got != want {
		t.Errorf("got %s, %t; want %s", got, found, want)
	}
	if got := value.JSON(v); got != text {
		t.Errorf("the original became %s", got)
	}
}

func newKey(t *testing.T) (*secret.Key, string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "key")
	if err := secret.WriteKey(path); err != nil {
		t.Fatal(err)
	}
	key, err := secret.ReadKey(path)
	if err != nil {
		t.Fatal(err)
	}
	return key, path
}

func TestSealedDataOpensOnlyWholeAndWithItsKey(t *testing.T) {
	key, _ := newKey(t)
	other, _ := newKey(t)
	rapid.Check(t, func(t *rapid.T) {
		data := rapid.SliceOf(rapid.Byte()).Draw(t, "data")
		sealed := key.Seal(data)
		if opened, err := key.Open(sealed); err != nil || !bytes.Equal(opened, data) {
			t.Fatalf("opened %x, %v", opened, err)
		}
		if _, err := other.Open(sealed); err == nil || other.Name(data) == key.Name(data) {
			t.Fatal("another key serves as well")
		}
		at := rapid.IntRange(0, len(sealed)-1).Draw(t, "at")
		sealed[at] ^= 1
		for _, damaged := range [][]byte{sealed, sealed[:at]} {
			if _, err := key.Open(damaged); err == nil {
				t.Fatal("damaged data opened")
			}
		}
	})
}

func TestKeyFileIsPrivateAndNeverReplaced(t *testing.T) {
	key, path := newKey(t)
	if err := secret.WriteKey(path); !os.IsExist(err) {
		t.Errorf("writing a second key: %v", err)
	}
	if again, err := secret.ReadKey(path); err != nil || again.Name(nil) != key.Name(nil) {
		t.Errorf("the key has changed: %v", err)
	}
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("got %v, %v; want a file that only its owner reads", info, err)
	}
}
