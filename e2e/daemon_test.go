package e2e

import (
	"bufio"
	"bytes"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/baton/baton/internal/testkit"
	"github.com/baton/baton/internal/value"
)

const apiToken = "made-up-api-token"

// A daemon is a baton serve on a free port. Its stderr can be read once it has ended.
type daemon struct {
	*process
	url string
}

func (u *user) serve(args ...string) *daemon {
	u.t.Helper()
	p := &process{t: u.t, cmd: u.command(append([]string{"serve", "--listen", "127.0.0.1:0"}, args...)...)}
	p.cmd.Env, p.cmd.Stderr = slices.Concat([]string{"BATON_TOKEN=" + apiToken}, u.env), &p.stderr
	stdout, err := p.cmd.StdoutPipe()
	if err == nil {
		err = p.cmd.Start()
	}
	if err != nil {
		u.t.Fatal(err)
	}
	p.wait = sync.OnceValue(func() int {
		_ = p.cmd.Wait() // the status tells
		return p.cmd.ProcessState.ExitCode()
	})
	u.t.Cleanup(func() {
		if p.signal(syscall.SIGKILL); u.t.Failed() || bytes.Contains(p.stderr.Bytes(), []byte("DATA RACE")) {
			u.t.Errorf("the daemon's log:\n%s", &p.stderr)
		}
	})
	line, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		u.t.Fatalf("the daemon ended with status %d", p.wait())
	}
	_, address, _ := strings.Cut(line, "http://")
	return &daemon{p, "http://" + strings.Trim(address, "\"}\n")}
}

// An answer is a response, with its body as text and, if it is that, as JSON.
type answer struct {
	status int
	header http.Header
	text   string
	json   any
}

// at returns the text of what a path such as "steps.0.status" leads to.
func (a answer) at(path string) string {
	return value.Text(value.Get(a.json, strings.Split(path, ".")...))
}

// send makes a request for "METHOD /path", with the token and with pairs of further headers.
func (d *daemon) send(t *testing.T, route, body string, headers ...string) answer {
	t.Helper()
	return exchange(t, d.request(t, route, strings.NewReader(body), headers...))
}

func (d *daemon) request(t *testing.T, route string, body io.Reader, headers ...string) *http.Request {
	t.Helper()
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(t.Context(), method, d.url+path, body)
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Authorization", "Bearer "+apiToken)
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	request.Host = request.Header.Get("Host")
	return request
}

func exchange(t *testing.T, request *http.Request) answer {
	t.Helper()
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	parsed, _ := value.Parse(string(text))
	return answer{response.StatusCode, response.Header, string(text), parsed}
}

// call is send, and checks the status.
func (d *daemon) call(t *testing.T, status int, route, body string, headers ...string) answer {
	t.Helper()
	a := d.send(t, route, body, headers...)
	if a.status != status {
		t.Fatalf("%s: status %d, want %d: %.2000s", route, a.status, status, a.text)
	}
	return a
}

// await fetches a path until one of its fields has a value.
func (d *daemon) await(t *testing.T, path, field, want string) (a answer) {
	t.Helper()
	testkit.Eventually(t, path+" has "+field+" "+want, func() bool {
		a = d.call(t, http.StatusOK, "GET "+path, "")
		return a.at(field) == want
	})
	return a
}
