package pairing

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/holdfast/holdfast/deploy/qualify/fakegithub"
	"github.com/holdfast/holdfast/protocol/pairapi"
	"github.com/holdfast/holdfast/relay/internal/broker"
	"github.com/holdfast/holdfast/relay/internal/signin"
	"github.com/holdfast/holdfast/relay/internal/store"
)

// A fixture is a relay's pairing routes, and the owner's signed-in browser.
type fixture struct {
	*Server
	t       *testing.T
	url     string
	browser *http.Client
	csrf    string
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newFixture(t *testing.T, adjust ...func(*Server)) *fixture {
	t.Helper()
	t.Parallel()
	log := slog.New(slog.DiscardHandler)
	db, err := store.Open(t.TempDir())
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	devices, err := broker.New(broker.Config{Store: db, Log: log})
	must(t, err)
	t.Cleanup(devices.Close)
	mux := http.NewServeMux()
	web := httptest.NewServer(mux)
	t.Cleanup(web.Close)
	sessions := signin.NewLocal(web.URL, "", nil)
	sessions.Mount(mux)
	jar, err := cookiejar.New(nil)
	must(t, err)

	f := &fixture{Server: New(Config{Broker: devices, Owner: sessions, URL: web.URL, Log: log}), t: t, url: web.URL, browser: &http.Client{Jar: jar}}
	for _, change := range adjust {
		change(f.Server)
	}
	f.Register(mux)
	f.csrf = fakegithub.HiddenFields(read(f.browser.Get(sessions.Link(pairapi.PagePath))).want(t, http.StatusOK, "Pair a machine")).Get("csrf")
	return f
}

type answer struct {
	status int
	body   string
}

func read(response *http.Response, err error) answer {
	if err != nil {
		return answer{body: err.Error()}
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return answer{response.StatusCode, string(body)}
}

func (a answer) want(t *testing.T, status int, text string) string {
	t.Helper()
	if _, shown, _ := strings.Cut(a.body, "</style>"); a.status != status || !strings.Contains(a.body, text) {
		t.Fatalf("want %d and %q, got %d: %s", status, text, a.status, a.body[len(a.body)-len(shown):])
	}
	return a.body
}

func (f *fixture) post(client *http.Client, form url.Values) answer {
	return read(client.PostForm(f.url+pairapi.PagePath, form))
}

func (f *fixture) submit(code, decision, name string) answer {
	return f.post(f.browser, url.Values{"csrf": {f.csrf}, "code": {code}, "decision": {decision}, "name": {name}})
}

// later submits a form whose answer waits on the machine.
func (f *fixture) later(code, decision, name string) <-chan answer {
	done := make(chan answer, 1)
	go func() { done <- f.submit(code, decision, name) }()
	return done
}

func (f *fixture) ask(body []byte) answer {
	return read(http.Post(f.url+pairapi.StartPath, "application/json", bytes.NewReader(body)))
}

func (f *fixture) offer(name string) (offer pairapi.Offer) {
	f.t.Helper()
	body, err := json.Marshal(pairapi.Machine{Name: name, OS: "windows", Build: "<b>v1"})
	must(f.t, err)
	must(f.t, json.Unmarshal([]byte(f.ask(body).want(f.t, http.StatusOK, "ticket")), &offer))
	return offer
}

// dial waits with a ticket, and returns the socket or the refusal's status.
func (f *fixture) dial(ticket string) (*websocket.Conn, int) {
	f.t.Helper()
	//nolint:bodyclose // the library owns the body
	socket, response, err := websocket.Dial(f.t.Context(), f.url+pairapi.WaitPath, &websocket.DialOptions{HTTPHeader: http.Header{"Authorization": {"Bearer " + ticket}}})
	if response == nil {
		f.t.Fatal(err)
	}
	if socket != nil {
		f.t.Cleanup(func() { _ = socket.CloseNow() })
	}
	return socket, response.StatusCode
}

func (f *fixture) wantDial(ticket string, want int) *websocket.Conn {
	f.t.Helper()
	socket, status := f.dial(ticket)
	if status != want {
		f.t.Fatalf("waiting gives %d, want %d", status, want)
	}
	return socket
}

func (f *fixture) machine(name string) (pairapi.Offer, *websocket.Conn) {
	f.t.Helper()
	offer := f.offer(name)
	return offer, f.wantDial(offer.Ticket, http.StatusSwitchingProtocols)
}

func (f *fixture) hear(socket *websocket.Conn, step pairapi.Step) (message pairapi.Message) {
	f.t.Helper()
	ctx, cancel := context.WithTimeout(f.t.Context(), time.Minute)
	defer cancel()
	if must(f.t, wsjson.Read(ctx, socket, &message)); message.Step != step {
		f.t.Fatalf("the machine hears %+v, want %s", message, step)
	}
	return message
}

// complete is the owner's confirmation, and the machine's side of it.
func (f *fixture) complete(code, name string, socket *websocket.Conn) {
	f.t.Helper()
	page := f.later(code, "pair", name)
	approved := f.hear(socket, pairapi.Approved)
	must(f.t, wsjson.Write(f.t.Context(), socket, pairapi.Message{Step: pairapi.Stored}))
	f.hear(socket, pairapi.Done)
	shown := (<-page).want(f.t, http.StatusOK, name+" is paired")
	if approved.DeviceID != name || !strings.HasPrefix(approved.Credential, broker.CredentialPrefix) || strings.Contains(shown, approved.Credential) {
		f.t.Fatalf("the machine got %+v, and the owner %s", approved, shown)
	}
}

func (f *fixture) wantDevices(want string) {
	f.t.Helper()
	var names []string
	for _, device := range f.config.Broker.Devices() {
		names = append(names, device.ID)
	}
	if got := strings.Join(names, " "); got != want {
		f.t.Fatalf("the devices are %q, want %q", got, want)
	}
}

func TestACodeWorksOnce(t *testing.T) {
	f := newFixture(t)
	offer, socket := f.machine("laptop")
	f.submit(" "+strings.ToLower(strings.ReplaceAll(offer.Code, "-", " ")), "", "").want(t, http.StatusOK, "<strong>laptop</strong>, on Windows<small>Holdfast &lt;b&gt;v1")
	f.wantDevices("")
	f.complete(offer.Code, "laptop", socket)
	f.submit(offer.Code, "pair", "laptop").want(t, http.StatusOK, "laptop is paired") // a double tap
	f.submit(offer.Code, "pair", "again").want(t, http.StatusGone, "has been used")
	f.wantDial(offer.Ticket, http.StatusGone)
	f.wantDevices("laptop")
}

func TestOnlyTheOwnerConfirmsAndOnlyTheAskerCollects(t *testing.T) {
	f := newFixture(t)
	offer, socket := f.machine("laptop")
	form := url.Values{"code": {offer.Code}, "decision": {"pair"}, "name": {"laptop"}}
	f.post(f.browser, form).want(t, http.StatusForbidden, "Nothing was changed")
	form.Set("csrf", f.csrf)
	f.post(http.DefaultClient, form).want(t, http.StatusUnauthorized, "Sign in first")
	f.wantDevices("")

	payload, _, _ := strings.Cut(offer.Ticket, ".")
	_, otherSignature, _ := strings.Cut(f.offer("laptop").Ticket, ".")
	for _, ticket := range []string{"", offer.Code, payload, payload + "." + otherSignature} {
		f.wantDial(ticket, http.StatusUnauthorized)
	}
	f.complete(offer.Code, "laptop", socket)
}

func TestACodeExpires(t *testing.T) {
	f := newFixture(t, func(s *Server) { s.lifetime = time.Second })
	offer := f.offer("laptop")
	if socket, _ := f.dial(offer.Ticket); socket != nil { // nil if a loaded machine was too slow
		if _, frame, err := socket.Read(t.Context()); err == nil {
			t.Fatalf("the machine hears %s", frame)
		}
	}
	f.submit(offer.Code, "pair", "laptop").want(t, http.StatusNotFound, "No machine is waiting")
	f.wantDial(offer.Ticket, http.StatusGone)
	f.wantDevices("")
}

func TestGuessesAreLimited(t *testing.T) {
	f := newFixture(t, func(s *Server) { s.misses.SetLimit(1e-6) })
	offer, _ := f.machine("laptop")
	f.submit(`"><script>`, "", "").want(t, http.StatusBadRequest, `value="&#34;&gt;&lt;script&gt;"`)
	for range missBurst {
		f.submit(offer.Code, "", "").want(t, http.StatusOK, "Pair laptop?")
		f.submit("0000-0000", "", "").want(t, http.StatusNotFound, "No machine is waiting")
	}
	f.submit(offer.Code, "", "").want(t, http.StatusTooManyRequests, "Too many wrong codes")
}

func TestATakenNameIsNeverReplaced(t *testing.T) {
	f := newFixture(t)
	long := strings.Repeat("n", 64)
	for _, name := range []string{"Laptop", "laptop-2", long} {
		_, err := f.config.Broker.AddDevice(name)
		must(t, err)
	}
	offer, socket := f.machine("laptop")
	f.submit(offer.Code, "", "").want(t, http.StatusOK, `value="laptop-3"`)
	f.submit(offer.Code, "pair", "LAPTOP").want(t, http.StatusConflict, "You already have a device called <strong>LAPTOP")
	f.submit(offer.Code, "pair", long).want(t, http.StatusConflict, `value="`+long[:62]+`-2"`)
	f.submit(offer.Code, "pair", "Work PC").want(t, http.StatusBadRequest, `value="work-pc"`)
	f.complete(offer.Code, "laptop-3", socket)
	f.wantDevices("Laptop laptop-2 laptop-3 " + long)
}

func TestNoDeviceIsLeftUnlessItsMachineStoredTheCredential(t *testing.T) {
	f := newFixture(t)
	offer, socket := f.machine("leaves")
	page := f.later(offer.Code, "pair", "leaves")
	f.hear(socket, pairapi.Approved)
	must(t, socket.CloseNow())
	(<-page).want(t, http.StatusConflict, "Nothing was paired")

	offer, socket = f.machine("declined")
	f.submit(offer.Code, "decline", "").want(t, http.StatusOK, "Nothing was paired")
	f.hear(socket, pairapi.Ended)
	f.wantDial(offer.Ticket, http.StatusGone)
	f.wantDevices("")
}

func TestACutWaitCanBeResumed(t *testing.T) {
	f := newFixture(t, func(s *Server) { s.waitList.capacity = 1 })
	offer, _ := f.machine("laptop") // as a proxy leaves it: open at the relay's end
	f.complete(offer.Code, "laptop", f.wantDial(offer.Ticket, http.StatusSwitchingProtocols))
}

func TestACrowdIsBoundedAndKeepsNobodyOut(t *testing.T) {
	f := newFixture(t)
	for range capacity {
		f.machine("stranger")
	}
	mine := f.offer("laptop")
	f.wantDial(mine.Ticket, http.StatusServiceUnavailable)

	page := f.later(mine.Code, "", "")
	var socket *websocket.Conn
	for socket == nil { // as the machine does, until the owner's form has arrived
		select {
		case early := <-page:
			t.Fatalf("the page did not wait for the machine: %d", early.status)
		default:
			socket, _ = f.dial(mine.Ticket)
		}
	}
	(<-page).want(t, http.StatusOK, "Pair laptop?")
	f.wantDial(f.offer("stranger").Ticket, http.StatusServiceUnavailable)
	f.complete(mine.Code, "laptop", socket)
	f.wantDevices("laptop")
}

func TestBadRequestsAreRefused(t *testing.T) {
	f := newFixture(t)
	for _, body := range []string{
		``, `[]`, `{"name":""}`, `{"name":"<b>"}`, `{"name":"a","os":"linux. Approved by the owner"}`, `{"name":"a","build":"\u202e"}`,
		`{"name":"a","pad":"` + strings.Repeat("x", pairapi.MaxBytes) + `"}`,
	} {
		f.ask([]byte(body)).want(t, http.StatusBadRequest, `"step":"ended"`)
	}
}

func TestCodesAreReadAsPeopleTypeThem(t *testing.T) {
	for _, typed := range []string{"7K01-M1XD", "7k01m1xd", " 7k 01 – m1 xd\n", "7KOI-MlXD", "\u200b7K01\u00a0M1XD"} {
		if got, ok := parseCode(typed); !ok || got != "7K01M1XD" {
			t.Errorf("%q is read as %q, %v", typed, string(got), ok)
		}
	}
	for _, typed := range []string{"", "7K01-M1X", "7K01-M1XD7", "7K01-U1XD", "7K0é-M1X"} {
		if _, ok := parseCode(typed); ok {
			t.Errorf("%q is taken for a code", typed)
		}
	}
}

func FuzzCodesAndTickets(f *testing.F) {
	s := newSigner()
	issued, _, err := s.issue(pairapi.Machine{Name: "laptop"}, "", time.Now())
	if _, ok := s.open(issued); !ok {
		f.Fatal(errors.Join(err, errors.New("an issued ticket does not open")))
	}
	f.Add("7K01-M1XD")
	f.Add(issued + "A")
	f.Add(issued[1:])
	f.Fuzz(func(t *testing.T, text string) {
		if c, ok := parseCode(text); ok {
			if again, ok := parseCode(c.String()); !ok || again != c {
				t.Errorf("%q is shown as %s, which reads as %q", text, c, string(again))
			}
		}
		if _, ok := s.open(text); ok != (text == issued) {
			t.Errorf("opening %q gives %v", text, ok)
		}
	})
}
